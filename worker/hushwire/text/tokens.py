"""The word ids of many comments, in one flat array."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hushwire.arrays import Floats, Ids, Indices

PADDING = 0
"""The id that fills short rows. No text pipeline gives it to a word, and its vector is zero."""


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

    def windows(self, width: int) -> tuple["Tokens", Indices]:
        """Cut long rows into overlapping windows of `width` words that reach the very end.

        Also returns the index of each row's first window, as `ufunc.reduceat` takes it.
        """
        if not len(self) or self.lengths.max() <= width:
            return self, np.arange(len(self))
        stride = width - width // 8
        excess = np.maximum(self.lengths - width, 0)
        counts = 1 + -(-excess // stride)
        firsts = np.cumsum(counts) - counts
        owners = np.repeat(np.arange(len(self)), counts)
        shifts = np.minimum((np.arange(len(owners)) - firsts[owners]) * stride, excess[owners])
        lengths = np.minimum(self.lengths, width)[owners]
        return Tokens(self.ids, self.starts[owners] + shifts, lengths), firsts

    def worst_window(self, width: int, read: Callable[["Tokens"], Floats]) -> Floats:
        """For each row, the highest margins that `read` gives any of its windows."""
        windows, firsts = self.windows(width)
        margins = read(windows)
        if windows is self:
            return margins
        # Few rows have a second window, and `reduceat` over all of them is slow.
        worst = margins[firsts]
        long = np.flatnonzero(self.lengths > width)
        bounds = np.column_stack([firsts, np.append(firsts[1:], len(windows))])[long].ravel()
        worst[long] = np.maximum.reduceat(margins, bounds[bounds < len(windows)])[::2]
        return worst

    def padded(self, width: int) -> Ids:
        """A matrix of the first `width` ids of each row, filled up with `PADDING`."""
        columns = np.arange(width)
        present = columns < self.lengths[:, None]
        matrix = np.full(present.shape, PADDING, np.int32)
        matrix[present] = self.ids[(self.starts[:, None] + columns)[present]]
        return matrix
