"""How grave each rule is, which decides a verdict's priority and its reason."""

import numpy as np

from hushwire.arrays import Bools, Floats

DISTRESS = "distress"

GRAVITY = {
    "harm_urging": 1.0,
    "threat": 0.95,
    DISTRESS: 0.85,
    "sexual": 0.75,
    "identity_hate": 0.7,
    "bullying": 0.6,
    "severe_toxic": 0.4,
    "insult": 0.3,
    "toxic": 0.2,
    "obscene": 0.15,
}
"""The priority of a comment that certainly has the label."""
MIDDLING = 0.5
"""For what could be anything: any other label, a phrase with no label, an unscored comment."""
UNREADABLE = 0.1

# No more than the gap between two gravities, so that doubt never puts a label behind a milder one.
_COST_OF_DOUBT = 0.05


def gravity_of(label: str | None) -> float:
    return GRAVITY.get(label or "", MIDDLING)


def priorities(gravities: Floats, scores: Floats, fired: Bools) -> Floats:
    """The priority that each label gives each comment, and 0 where it has not fired."""
    return np.where(fired, gravities - _COST_OF_DOUBT * (1 - scores), 0).astype(np.float32)
