"""The kernel that sums a word table over passages."""

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.text.compiled import kernel, step

SMOOTHING = 3.0
"""Added to a passage's number of distinct words, so that one word alone is not a certainty."""

_FADING, _ZERO = np.float32(0.8), np.float32(0)

Tally = tuple[np.float32, np.float32, np.float32]
"""Of one label so far: its sum, its heat and the peak of that heat."""


@kernel
def pool(ids: Ids, starts: Indices, lengths: Indices, table: Floats) -> tuple[Floats, Floats]:
    """Each label's weight in each row, and the heat of its worst stretch, as (labels, rows).

    A weight is the sum over distinct words, divided by the root of their number. Heat is a fading
    sum, so clean words elsewhere in the row don't dilute it.
    """
    sums = np.empty((table.shape[1], len(starts)), np.float32)
    peaks, last = np.empty_like(sums), table.shape[1] - 1
    # Five labels at a time, which is what fits in registers.
    for first in range(0, last + 1, 5):
        at_a, at_b, at_c = _label(first, last), _label(first + 1, last), _label(first + 2, last)
        at_d, at_e = _label(first + 3, last), _label(first + 4, last)
        last_seen = np.full(len(table), -1, np.int32)
        for row in range(len(starts)):
            a = b = c = d = e = (_ZERO, _ZERO, _ZERO)
            count = _ZERO
            for at in range(np.uint64(starts[row]), np.uint64(starts[row] + lengths[row])):
                word = np.uint32(ids[at])
                new, weights = np.float32(last_seen[word] != row), table[word]
                last_seen[word] = row
                count += new
                a, b = _add(a, weights[at_a], new), _add(b, weights[at_b], new)
                c, d = _add(c, weights[at_c], new), _add(d, weights[at_d], new)
                e = _add(e, weights[at_e], new)
            scale = 1 / np.sqrt(count + SMOOTHING)
            for label, tally in ((at_a, a), (at_b, b), (at_c, c), (at_d, d), (at_e, e)):
                sums[label, row], peaks[label, row] = tally[0] * scale, tally[2]
    return sums, peaks


@step
def _add(tally: Tally, weight: np.float32, new: np.float32) -> Tally:
    total, heat, peak = tally
    heat = max(heat, _ZERO) * _FADING + weight
    return total + new * weight, heat, max(peak, heat)


@step
def _label(wanted: int, last: int) -> np.uint64:
    return np.uint64(min(wanted, last))
