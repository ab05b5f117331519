"""The kernel that sums a word table over comments."""

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.text.compiled import kernel, step

SMOOTHING = 3.0
"""Added to a comment's number of distinct words, so that one word alone is not a certainty."""

_FADING = np.float32(0.8)
_PASSAGE = 8


@kernel
def pool(
    ids: Ids, starts: Indices, lengths: Indices, table: Floats
) -> tuple[Floats, Floats, Floats]:
    """Sum each label's weights, over a whole comment and over its worst passage.

    The whole counts each distinct word once, and is divided by the root of their number. The worst
    passage is the few words that end where a fading sum of the first label's weights peaks, which
    no padding can dilute. Returns both, each as (labels, comments), and the peaks.
    """
    labels = table.shape[1]
    sums = np.empty((2, labels, len(starts)), np.float32)
    peaks = np.empty(len(starts), np.float32)
    last_seen = np.full(len(table), -1, np.int32)
    distinct = np.empty(lengths.max() + 1 if len(lengths) else 1, np.int32)
    for row in range(len(starts)):
        words = ids[starts[row] : starts[row] + lengths[row]]
        heat = peak = np.float32(0)
        count, end = np.uint64(0), min(len(words), _PASSAGE)
        for at in range(len(words)):
            word = np.uint32(words[at])
            distinct[count] = word
            count += np.uint64(last_seen[word] != row)
            last_seen[word] = row
            weight = table[word, 0]
            heat = max(heat * _FADING + weight, weight)
            end = at + 1 if heat > peak else end
            peak = max(peak, heat)
        peaks[row] = peak
        _sum_rows(table, distinct[:count], 1 / np.sqrt(count + SMOOTHING), sums[0], row)
        _sum_rows(table, words[max(end - _PASSAGE, 0) : end], 1.0, sums[1], row)
    return sums[0], sums[1], peaks


@step
def _sum_rows(table: Floats, words: Ids, scale: float, sums: Floats, column: int) -> None:
    """Three labels at a time, as each sum must wait for its own last addition."""
    last = table.shape[1] - 1
    for label in range(0, last + 1, 3):
        a, b, c = np.uint64(label), np.uint64(min(label + 1, last)), np.uint64(min(label + 2, last))
        first = second = third = np.float32(0)
        for at in range(len(words)):
            word = np.uint32(words[at])
            first, second, third = (
                first + table[word, a],
                second + table[word, b],
                third + table[word, c],
            )
        sums[a, column], sums[b, column], sums[c, column] = (
            first * scale,
            second * scale,
            third * scale,
        )
