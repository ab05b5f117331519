"""Converts a trained member to the form that is served, and checks that it is the same model."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy.special import expit

from hushwire.bundle.parts import Member, Part, Shelf
from hushwire.errors import HushwireError
from hushwire.text.batch import Batch

TOLERANCE = 1e-4


def convert(part: Part, shelf: Shelf, folder: Path) -> Part:
    """Write the served form into `folder`. Each kind of member has its module in this package."""
    converted: Part = import_module(f"hushwire_export.{part.kind}").convert(part, shelf, folder)
    return converted


def original(part: Part, shelf: Shelf) -> Member:
    """The member as the library that trained it runs it."""
    member: Member = import_module(f"hushwire_export.{part.kind}").original(part, shelf)
    return member


def check_parity(name: str, trained: Member, served: Member, texts: Sequence[str]) -> None:
    expected, found = (expit(member.margins(Batch(texts))) for member in (trained, served))
    error = np.abs(expected - found).max()
    if not error <= TOLERANCE:
        raise HushwireError(
            f'member "{name}" scores differently once exported: by {error:.2g}, where '
            f"{TOLERANCE:g} is allowed. No bundle was written."
        )
