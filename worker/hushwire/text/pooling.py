"""The kernel that sums a word table over comments."""

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.text.compiled import kernel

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
    distinct = np.empty(lengths.max() + 1 if len(lengths) else 1, np.uint32)
    for row in range(len(starts)):
        words = ids[starts[row] : starts[row] + lengths[row]]
        heat = peak = np.float32(0)
        count, end = np.uint64(0), min(len(words), _PASSAGE)
        for at in range(len(words)):
            word = np.uint32(words[at])
            distinct[count] = word
            count += np.uint64(last_seen[word] != row)
            last_seen[word] = row
            heat = max(heat * _FADING, np.float32(0)) + table[word, 0]
            end = at + 1 if heat > peak else end
            peak = max(peak, heat)
        peaks[row] = peak
        scale = np.float32(1 / np.sqrt(count + SMOOTHING))
        for label in range(labels):
            whole = passage = np.float32(0)
            for word in distinct[:count]:
                whole += table[word, label]
            for word in words[max(end - _PASSAGE, 0) : end]:
                passage += table[np.uint32(word), label]
            sums[0, label, row], sums[1, label, row] = whole * scale, passage
    return sums[0], sums[1], peaks
