"""Converts a trained member to the form that is served, and checks that it is the same model."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy.special import expit

from hushwire.errors import HushwireError
from hushwire.members.member import Member
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch

TOLERANCE = 1e-4


def convert(part: Part, store: PartStore, folder: Path) -> Part:
    """Write the served form into `folder`. Each kind of member has its module in this package."""
    converted: Part = import_module(f"hushwire_export.{part.kind}").convert(part, store, folder)
    return converted


def original(part: Part, store: PartStore) -> Member:
    """The member as the library that trained it runs it."""
    member: Member = import_module(f"hushwire_export.{part.kind}").original(part, store)
    return member


def check_parity(name: str, trained: Member, served: Member, passages: Sequence[str]) -> None:
    expected, found = (expit(member.margins(Batch(passages))) for member in (trained, served))
    error = np.abs(expected - found).max()
    if not error <= TOLERANCE:
        raise HushwireError(
            f'member "{name}" scores differently once exported: by {error:.2g}, where '
            f"{TOLERANCE:g} is allowed. No bundle was written."
        )
