"""Whether a comment is in the language that the model reads."""

import numpy as np

from hushwire.arrays import Bools, Bytes, Ids, Indices
from hushwire.text.compiled import kernel
from hushwire.text.tokens import Tokens
from hushwire.text.vocabulary import Vocabulary
from hushwire.text.words.index import FIRST_WORD, RARE, UNKNOWN

# Each kind of token sets its own bit and those below.
_WORD, _UNCOMMON, _OUTSIDE = 0b001, 0b011, 0b111
_UNCOMMON_COST = {1: 112, 2: 97}
"""By edition: one word in 70,000, or in 16,000 where training may include foreign rows."""


@kernel
def _count_bits(ids: Ids, starts: Indices, lengths: Indices, kinds: Bytes) -> Indices:
    counts = np.empty((3, len(starts)), np.int64)
    for row in range(len(starts)):
        words = uncommon = outside = 0
        for at in range(starts[row], starts[row] + lengths[row]):
            kind = kinds[np.uint32(ids[np.uint64(at)])]
            words += kind & 1
            uncommon += (kind >> 1) & 1
            outside += kind >> 2
        counts[0, row], counts[1, row], counts[2, row] = words, uncommon, outside
    return counts


class Readability:
    """A large vocabulary holds many words of other languages, but only as uncommon ones."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        common = vocabulary.costs[:, 0] < _UNCOMMON_COST[vocabulary.edition]
        kinds = np.where(common, _WORD, _UNCOMMON)
        kinds *= np.fromiter(map(str.isascii, vocabulary.words), np.bool_)  # Emoji are no words.
        kinds[:FIRST_WORD] = kinds[[vocabulary.shouting, vocabulary.code_mark]] = 0
        kinds[[UNKNOWN, RARE]] = _OUTSIDE
        self._kinds = kinds.astype(np.uint8)

    def assess(self, tokens: Tokens) -> tuple[Bools, int, int]:
        """Which comments are unreadable, the number of words, and how many of them are unknown."""
        words, uncommon, outside = _count_bits(
            tokens.ids, tokens.starts, tokens.lengths, self._kinds
        )
        return (
            (2 * outside > words) | ((3 * uncommon >= 2 * words) & ((outside > 0) | (words >= 8))),
            int(words.sum()),
            int(outside.sum()),
        )
