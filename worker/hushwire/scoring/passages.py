"""Long comments: each window is judged, and so is its rudest passage, as if it stood alone.

Models learn from labels that excuse a rude sentence in a long, civil comment. Padding abuses that.
"""

from collections.abc import Callable

import numpy as np

from hushwire.arrays import Bytes, Floats, Ids, Indices
from hushwire.bundle.word_table import WINDOW
from hushwire.text.compiled import kernel, largest
from hushwire.text.tokens import Tokens

PASSAGE = 23
_NEARNESS = (3, 5, 7, 8, 10, 8, 7, 5, 3)
"""How much the words around the middle of a passage count in choosing it."""
_NO_EXCUSE = 1600
"""In a comment of this many words, a passage counts in full."""


def worst_passage(tokens: Tokens, blame: Bytes, score: Callable[[Tokens], Floats]) -> Floats:
    """For each row, the highest probabilities of its windows and, discounted, of their passages."""
    scores = tokens.worst_window(WINDOW, score)
    if len(long := np.flatnonzero(tokens.lengths > WINDOW)):
        alone = tokens.take(long).worst_window(WINDOW, lambda rows: score(_rudest(rows, blame)))
        # Context of a usual length does say something, and without it false alarms rise.
        powers = np.sqrt(np.maximum(_NO_EXCUSE / tokens.lengths[long, None], 1), dtype=np.float32)
        scores[long] = np.maximum(scores[long], alone**powers)
    return scores


def _rudest(windows: Tokens, blame: Bytes) -> Tokens:
    starts = _rudest_starts(windows.ids, windows.starts, blame)
    return Tokens(windows.ids, starts, np.full(len(starts), PASSAGE))


@kernel
def _rudest_starts(ids: Ids, starts: Indices, blame: Bytes) -> Indices:
    """Every window is full."""
    found, reach = np.empty(len(starts), np.int64), len(_NEARNESS) // 2
    heat, around = np.zeros(WINDOW + 2 * reach, np.int32), np.empty(WINDOW, np.int32)
    for row in range(len(starts)):
        window = ids[starts[row] : starts[row] + WINDOW]
        for at in range(WINDOW):
            heat[reach + at] = blame[np.uint32(window[at])]
        for at in range(WINDOW):
            total = 0
            for near in range(len(_NEARNESS)):
                total += _NEARNESS[near] * heat[at + near] * heat[at + near]
            # The place rides in the low digits, so that finding it needs no branch.
            around[at] = total * WINDOW + at
        middle = largest(around) % WINDOW
        found[row] = starts[row] + min(max(middle - PASSAGE // 2, 0), WINDOW - PASSAGE)
    return found
