"""What the pipeline asks of a model."""

from typing import Protocol

from hushwire.arrays import Floats
from hushwire.text.batch import Batch


class Member(Protocol):
    """One model of an ensemble. Threads may share it."""

    def margins(self, passages: Batch) -> Floats:
        """A row per passage and a column per label of the bundle; higher is more likely.

        Margins are log-odds or an SVM's distances, and calibration makes probabilities of them.
        They are finite, and those of a passage do not depend on the rest of its batch. A member
        never cuts a passage up: the pipeline has done that.
        """
