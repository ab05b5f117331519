"""The kernel that sums a word table over comments."""

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.text.compiled import kernel, largest

SMOOTHING = 3.0
"""Added to a comment's number of distinct words, so that one word alone is not a certainty."""

_FADING = np.float32(0.8)


@kernel
def pool(ids: Ids, starts: Indices, lengths: Indices, table: Floats) -> tuple[Floats, Floats]:
    """Each label's weight in each row, as (labels, rows), and the heat of each row's worst passage.

    A weight is the sum over distinct words, divided by the root of their number. Heat is a fading
    sum of the first label's weights, so clean words elsewhere in the row don't dilute it.
    """
    sums = np.empty((table.shape[1], len(starts)), np.float32)
    peaks = np.empty(len(starts), np.float32)
    last_seen = np.full(len(table), -1, np.int32)
    distinct = np.empty(largest(lengths) + 1, np.uint32)
    last = table.shape[1] - 1
    for row in range(len(starts)):
        heat = peak = np.float32(0)
        count = np.uint64(0)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row] + lengths[row])):
            distinct[count] = word = np.uint32(ids[at])
            count += np.uint64(last_seen[word] != row)
            last_seen[word] = row
            heat = max(heat * _FADING + table[word, 0], table[word, 0])
            peak = max(peak, heat)
        peaks[row] = peak
        scale = 1 / np.sqrt(count + SMOOTHING)
        # Three labels at a time, as each sum must wait for its own last addition.
        for label in range(0, last + 1, 3):
            a = np.uint64(label)
            b, c = np.uint64(min(label + 1, last)), np.uint64(min(label + 2, last))
            first = second = third = np.float32(0)
            for at in range(count):
                first += table[distinct[at], a]
                second += table[distinct[at], b]
                third += table[distinct[at], c]
            sums[a, row], sums[b, row], sums[c, row] = first * scale, second * scale, third * scale
    return sums, peaks
