"""The error that users are meant to read."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class HushwireError(Exception):
    """A fault the user can fix. The message names the cause; commands print it and exit 1."""


def explain(error: "ValidationError") -> str:
    """List the keys at fault. Values are left out, as they may be secrets or comments."""
    problems = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "unknown key"
        problems.append(f"{key}: {cause}" if key else cause)
    return "; ".join(problems)
