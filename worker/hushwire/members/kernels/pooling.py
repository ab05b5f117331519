"""The kernel that sums a word table over comments."""

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.text.compiled import kernel, step

SMOOTHING = 3.0
"""Added to a comment's number of distinct words, so that one word alone is not a certainty."""

_FADING = np.float32(0.8)


@kernel
def pool(ids: Ids, starts: Indices, lengths: Indices, table: Floats) -> tuple[Floats, Floats]:
    """Each label's weight in each row, as (labels, rows), and the heat of each row's worst stretch.

    A weight is the sum over distinct words, divided by the root of their number. Heat is a fading
    sum of the first label's weights, so clean words elsewhere in the row don't dilute it.
    """
    sums = np.empty((table.shape[1], len(starts)), np.float32)
    peaks = np.empty(len(starts), np.float32)
    last = table.shape[1] - 1
    # Six labels at a time, in registers. Their sums cost nothing while the heat waits for itself.
    for first in range(0, last + 1, 6):
        at_a, at_b, at_c = _label(first, last), _label(first + 1, last), _label(first + 2, last)
        at_d, at_e, at_f = _label(first + 3, last), _label(first + 4, last), _label(first + 5, last)
        last_seen = np.full(len(table), -1, np.int32)
        for row in range(len(starts)):
            a = b = c = d = e = f = heat = peak = count = np.float32(0)
            for at in range(np.uint64(starts[row]), np.uint64(starts[row] + lengths[row])):
                word = np.uint32(ids[at])
                new, weights = np.float32(last_seen[word] != row), table[word]
                last_seen[word] = row
                a, b, c = a + new * weights[at_a], b + new * weights[at_b], c + new * weights[at_c]
                d, e, f = d + new * weights[at_d], e + new * weights[at_e], f + new * weights[at_f]
                count += new
                heat = max(heat * _FADING + weights[0], weights[0])
                peak = max(peak, heat)
            peaks[row], scale = peak, 1 / np.sqrt(count + SMOOTHING)
            sums[at_a, row], sums[at_b, row], sums[at_c, row] = a * scale, b * scale, c * scale
            sums[at_d, row], sums[at_e, row], sums[at_f, row] = d * scale, e * scale, f * scale
    return sums, peaks


@step
def _label(wanted: int, last: int) -> np.uint64:
    return np.uint64(min(wanted, last))
