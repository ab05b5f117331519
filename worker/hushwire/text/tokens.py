"""The word ids of many comments, in one flat array."""

from dataclasses import dataclass

import numpy as np

from hushwire.arrays import Ids, Indices

PADDING = 0
"""The id that fills short rows. No reader gives it to a word, and its vector is zero."""


@dataclass(frozen=True, slots=True)
class Tokens:
    """Row `i` is `ids[starts[i]:starts[i] + lengths[i]]`. Rows may overlap or leave gaps."""

    ids: Ids
    starts: Indices
    lengths: Indices

    @classmethod
    def from_lengths(cls, ids: Ids, lengths: Indices) -> "Tokens":
        """Rows that lie end to end."""
        return cls(ids, np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, index: int) -> Ids:
        return self.ids[self.starts[index] : self.starts[index] + self.lengths[index]]

    def take(self, rows: Indices) -> "Tokens":
        return Tokens(self.ids, self.starts[rows], self.lengths[rows])

    def truncated(self, width: int) -> "Tokens":
        return Tokens(self.ids, self.starts, np.minimum(self.lengths, width))

    def padded(self, width: int) -> Ids:
        """A matrix of the first `width` ids of each row, filled up with `PADDING`."""
        columns = np.arange(width)
        present = columns < self.lengths[:, None]
        matrix = np.full(present.shape, PADDING, np.int32)
        matrix[present] = self.ids[(self.starts[:, None] + columns)[present]]
        return matrix
