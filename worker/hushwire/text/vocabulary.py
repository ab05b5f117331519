"""The text pipeline of the shipped model: every word kept, and disguises seen through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices, Keys
from hushwire.text.batch import Batch
from hushwire.text.odd_words import Tables
from hushwire.text.packing import pack
from hushwire.text.respelling import NEVER, Prices, Trie, build_trie
from hushwire.text.splitting import split
from hushwire.text.tokens import Tokens
from hushwire.text.word_index import EXCLAMATION, RARE, build_index

MARKERS = ("<padding>", "<unknown>", "<rare>", "<number>", "!")
"""The names of the ids below FIRST_WORD, with which every vocabulary starts."""
SHOUTING = "<shouting>"
"""A vocabulary that has this entry marks words in capitals with it."""

_EXPECTED_WORD_COST = 60
_COST_BAR, _BAR_PER_LETTER = 66, 13


@dataclass(frozen=True, slots=True)
class Located:
    """Words with their places. Each array runs alongside `tokens.ids`."""

    tokens: Tokens
    starts: Ids
    ends: Ids
    """Offsets into the word's own comment, in code points."""
    keys: Keys
    """Equal for equal words, unknown ones included."""


def _spell(words: str) -> tuple[Bytes, Indices]:
    """The bytes of words that have spaces between them, and the places of those spaces."""
    spellings = np.frombuffer(f" {words.strip()} ".encode(), np.uint8)
    return spellings, np.flatnonzero(spellings == ord(" "))


class Vocabulary:
    """Reads comments as word ids. It keeps no state, so threads may share it.

    A word's id is its place in `words`. `costs` has a row for each: the surprise of meeting it as
    it is spelled and respelled, in tenths of a nat. `rare_words`, with spaces between them, are
    real but have no id of their own; knowing them keeps other words from being read into them.
    """

    def __init__(
        self, words: Sequence[str], costs: Bytes, rare_words: str, glyphs: Ids, prices: Prices
    ) -> None:
        self.prices = prices
        self.words, self.costs, self.rare_words, self.glyphs = words, costs, rare_words, glyphs
        self.shouting = words.index(SHOUTING) if SHOUTING in words else 0
        ids = np.arange(len(words), dtype=np.int32)
        spellings, spaces = _spell(" ".join([*words[EXCLAMATION:], rare_words]))
        all_ids = np.full(len(spaces) - 1, RARE, np.int32)
        all_ids[: len(words) - EXCLAMATION] = ids[EXCLAMATION:]
        index = build_index(spellings, spaces, all_ids)
        # Almost any two or three letters are some word. Seeking them all would shred every name.
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        sought = ids[costs[:, 1] < np.minimum(_COST_BAR + _BAR_PER_LETTER * lengths, NEVER)]
        trie = build_trie(
            *_spell(" ".join([words[i] for i in sought.tolist()])), sought, costs[sought]
        )
        self._tables = Tables(glyphs, index, Trie(*trie), prices)

    def __len__(self) -> int:
        return len(self.words)

    def tokens(self, batch: Batch) -> Tokens:
        ids, lengths, *_ = split(self._tables, *pack(batch.texts), False, self.shouting)
        return Tokens.from_lengths(ids, lengths)

    def locate(self, texts: Sequence[str]) -> Located:
        ids, lengths, starts, ends, keys = split(self._tables, *pack(texts), True, self.shouting)
        return Located(Tokens.from_lengths(ids, lengths), starts, ends, keys)

    def expecting(self, words: Iterable[str]) -> "Vocabulary":
        """A copy that knows these words, however new they are, and looks out for them."""
        places = {word: place for place, word in enumerate(self.words)}
        expected = [places.setdefault(word, len(places)) for word in words]
        costs = np.full((len(places), 2), NEVER, np.uint8)
        costs[: len(self)] = self.costs
        costs[expected] = np.minimum(costs[expected], _EXPECTED_WORD_COST)
        return Vocabulary(list(places), costs, self.rare_words, self.glyphs, self.prices)
