"""Numbers that a network learns for each word, beside the fixed vector."""

import numpy as np

from hushwire.arrays import Floats, Ids
from hushwire.text.tokens import PADDING

DROPOUT = 0.3
"""The share of words that go without. The numbers fit the training rows better than they will fit
new ones, so every network has to learn not to lean on them, even one that takes them as given."""
_RATE = 0.03
_CAUTION = 1e-5
"""Where the sums of squares start. It keeps a word still while its rows are judged rightly."""


class LearnedVectors:
    """Trained with Adagrad in NumPy, as Keras would go through every word at every step."""

    def __init__(self, values: Floats, frozen: bool = False) -> None:
        self.values, self.width, self._frozen = values, values.shape[1], frozen
        self._squares = np.full(values.shape, _CAUTION, np.float32)

    def update(self, ids: Ids, gradient: Floats) -> None:
        """`ids` are distinct."""
        if not self._frozen:
            self._squares[ids] = squares = self._squares[ids] + gradient**2
            self.values[ids] -= _RATE * gradient / np.sqrt(squares)
            self.values[PADDING] = 0
