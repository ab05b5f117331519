"""Kernels that count the n-grams of rows of ids, be those stems or characters."""

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.text.compiled import kernel, step

ID_BITS = 21
"""An n-gram's key is its ids side by side, so three fit. No id is 0, so no two keys collide."""


@kernel
def ngram_keys(
    ids: Ids, starts: Indices, lengths: Indices, shortest: int, longest: int
) -> tuple[Indices, Indices]:
    """The key of every n-gram, and the bounds of each row's keys."""
    keys = np.empty(lengths.sum() * (longest - shortest + 1), np.int64)
    bounds = np.zeros(len(starts) + 1, np.int64)
    filled = 0
    for row in range(len(starts)):
        end = starts[row] + lengths[row]
        for first in range(starts[row], end):
            key = 0
            for size in range(1, min(longest, end - first) + 1):
                key = key << ID_BITS | ids[first + size - 1]
                if size >= shortest:
                    keys[filled] = key
                    filled += 1
        bounds[row + 1] = filled
    return keys[:filled], bounds


@step
def _slot(slots: Ids, known: Indices, key: int) -> int:
    """The slot that holds `key`'s column, or else the empty one where it belongs."""
    last = len(slots) - 1
    at = (key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32 & last
    while slots[at] >= 0 and known[slots[at]] != key:
        at = (at + 1) & last
    return at


@kernel
def index_keys(known: Indices) -> Ids:
    """A hash table of the positions of distinct keys."""
    size = 16
    while size < 4 * len(known):
        size *= 2
    slots = np.full(size, -1, np.int32)
    for column in range(len(known)):
        slots[_slot(slots, known, known[column])] = column
    return slots


@kernel
def count_keys(
    keys: Indices, bounds: Indices, slots: Ids, known: Indices
) -> tuple[Floats, Ids, Ids]:
    """How often each known key occurs in each row, as the three arrays of a CSR matrix."""
    counts = np.empty(len(keys), np.float32)
    columns = np.empty(len(keys), np.int32)
    ends = np.zeros(len(bounds), np.int32)
    latest = np.full(len(known), -1, np.int32)
    filled = 0
    for row in range(len(bounds) - 1):
        for key in keys[bounds[row] : bounds[row + 1]]:
            column = slots[_slot(slots, known, key)]
            if column < 0:
                continue
            if latest[column] >= ends[row]:
                counts[latest[column]] += 1
            else:
                latest[column], columns[filled], counts[filled] = filled, column, 1
                filled += 1
        ends[row + 1] = filled
    return counts[:filled], columns[:filled], ends
