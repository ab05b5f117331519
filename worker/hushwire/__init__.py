"""Hushwire finds cyberbullying in a stream of comments."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hushwire.errors import HushwireError
    from hushwire.policy.rules import Policy
    from hushwire.scoring.moderator import Moderator
    from hushwire.scoring.verdicts import Scores, Span, Verdict

__all__ = ["HushwireError", "Moderator", "Policy", "Scores", "Span", "Verdict"]

_HOMES = {
    "HushwireError": "errors",
    "Moderator": "scoring.moderator",
    "Policy": "policy.rules",
    "Scores": "scoring.verdicts",
    "Span": "scoring.verdicts",
    "Verdict": "scoring.verdicts",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `hushwire --help` does not wait for Numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'hushwire' has no attribute {name!r}")
    return getattr(import_module(f"hushwire.{_HOMES[name]}"), name)
