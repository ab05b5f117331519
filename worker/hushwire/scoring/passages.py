"""Long comments: each window is judged, and so is its rudest passage, as if it stood alone.

Models learn from labels that excuse a rude sentence in a long, civil comment. Padding abuses that.
"""

from collections.abc import Callable

import numpy as np

from hushwire.arrays import Bytes, Floats, Ids, Indices
from hushwire.bundle.word_table import WINDOW
from hushwire.text.compiled import kernel
from hushwire.text.tokens import Tokens

PASSAGE = 23
_NEARNESS = (3, 5, 7, 8, 10, 8, 7, 5, 3)
"""How much the words around the middle of a passage count in choosing it."""
_DISCOUNT, _EXCUSED_WORDS = 1.1, 400


def worst_passage(tokens: Tokens, blame: Bytes, score: Callable[[Tokens], Floats]) -> Floats:
    """For each row, the highest probabilities of its windows and, discounted, of their passages."""
    scores = tokens.worst_window(WINDOW, score)
    if len(long := np.flatnonzero(tokens.lengths > WINDOW)):
        alone = tokens.take(long).worst_window(WINDOW, lambda rows: score(_rudest(rows, blame)))
        # The rudest of many passages is a harsh measure. Context of a usual length still counts.
        powers = _DISCOUNT + _EXCUSED_WORDS / tokens.lengths[long, None].astype(np.float32)
        scores[long] = np.maximum(scores[long], alone**powers)
    return scores


def _rudest(windows: Tokens, blame: Bytes) -> Tokens:
    starts = _rudest_starts(windows.ids, windows.starts, blame)
    return Tokens(windows.ids, starts, np.full(len(starts), PASSAGE))


@kernel
def _rudest_starts(ids: Ids, starts: Indices, blame: Bytes) -> Indices:
    """Every window is full."""
    found, reach = np.empty(len(starts), np.int64), len(_NEARNESS) // 2
    heat = np.zeros(WINDOW + 2 * reach, np.int32)
    for row in range(len(starts)):
        for at in range(WINDOW):
            heat[reach + at] = np.int32(blame[np.uint32(ids[np.uint64(starts[row] + at)])]) ** 2
        most = middle = 0
        for at in range(WINDOW):
            total = 0
            for near in range(len(_NEARNESS)):
                total += _NEARNESS[near] * heat[at + near]
            if total > most:
                most, middle = total, at
        found[row] = starts[row] + min(max(middle - PASSAGE // 2, 0), WINDOW - PASSAGE)
    return found
