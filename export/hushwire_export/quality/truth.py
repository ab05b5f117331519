"""What a comment's known labels say of its other labels, and of whether to flag it.

Labels are independent, whatever their order. The few exceptions are facts about their names.
"""

from collections.abc import Collection, Sequence

import numpy as np

from hushwire.arrays import Bools, Floats

TOXIC = "toxic"
KINDS_OF_TOXIC = ("severe_toxic", "obscene", "threat", "insult", "identity_hate")


def columns(labels: Sequence[str], wanted: Collection[str]) -> Bools:
    return np.array([label in wanted for label in labels], np.bool_)


def ceilings(targets: Floats, labels: Sequence[str]) -> Floats:
    """The most that each label can be: no kind of `toxic` exceeds `toxic` itself."""
    most = np.ones_like(targets)
    if TOXIC in labels:
        most[:, columns(labels, KINDS_OF_TOXIC)] = np.fmin(targets[:, [labels.index(TOXIC)]], 1)
    return most


def with_implied(targets: Floats, labels: Sequence[str]) -> Floats:
    """Unknown labels that the known ones rule out become 0."""
    return np.where(np.isnan(targets) & (ceilings(targets, labels) <= 0.5), np.float32(0), targets)


def any_holds(targets: Floats, labels: Sequence[str], among: Collection[str]) -> Bools:
    return np.asarray((targets[:, columns(labels, among)] > 0.5).any(axis=1))


def should_flag(
    targets: Floats, labels: Sequence[str], on: Collection[str], raised: Bools | None = None
) -> Floats:
    """1 where a label that is on holds, 0 where those that are known do not, and otherwise NaN.

    `raised` has the labels that passed a threshold. A flag for a label that is unknown for its
    comment may well be right, so such a comment is not a 0.
    """
    own = columns(labels, on)
    unknown = np.isnan(with_implied(targets, labels))[:, own]
    undecided = unknown.all(axis=1)
    if raised is not None:
        undecided |= (unknown & raised[:, own]).any(axis=1)
    return np.select([any_holds(targets, labels, on), undecided], [1, np.nan], 0).astype(np.float32)
