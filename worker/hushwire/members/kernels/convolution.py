"""A convolution over fixed word vectors, as three table look-ups and a sum for each word."""

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.members.vectors import VectorTable
from hushwire.text.compiled import kernel
from hushwire.text.tokens import PADDING

NEVER = -1e30


def fold(table: VectorTable, weights: Floats) -> Floats:
    """What each word adds to each filter from before, on and after a place: (word, tap, filter).

    On a place, `PADDING` sinks the sum, so that max-pooling a padded row needs no mask.
    """
    folded = table.times(np.concatenate(weights, axis=1)).reshape(len(table), 3, weights.shape[2])
    folded[PADDING, 1] = NEVER
    return folded


@kernel
def pool(ids: Ids, starts: Indices, lengths: Indices, taps: Floats) -> Floats:
    """Each filter's maximum over each row, before the bias. An empty row gives `NEVER`."""
    pooled = np.full((len(starts), taps.shape[2]), np.float32(NEVER))
    for row in range(len(starts)):
        start, end = starts[row], starts[row] + lengths[row]
        for place in range(start, end):
            # Unsigned, since a test for negative indices would keep the inner loop scalar.
            before = np.uint32(ids[place - 1] if place > start else PADDING)
            word = np.uint32(ids[place])
            after = np.uint32(ids[place + 1] if place + 1 < end else PADDING)
            if max(word, after) >= len(taps):
                raise IndexError("a word id lies outside the table of vectors")
            for unit in range(taps.shape[2]):
                total = taps[before, 0, unit] + taps[word, 1, unit] + taps[after, 2, unit]
                pooled[row, unit] = max(pooled[row, unit], total)
    return pooled
