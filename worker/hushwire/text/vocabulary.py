"""The main reader: it keeps every word, and sees through disguises."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hushwire.arrays import Bytes, Floats, Ids, Indices, Keys
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch
from hushwire.text.packing import pack, to_code_points
from hushwire.text.tokens import Tokens
from hushwire.text.words.index import EXCLAMATION, RARE, build_index
from hushwire.text.words.odd_words import IDS, KEYS, PLACES, Tables
from hushwire.text.words.respelling import NEVER, Prices, Trie, build_trie
from hushwire.text.words.splitting import split

MARKERS = ("<padding>", "<unknown>", "<rare>", "<number>", "!")
"""The names of the ids below FIRST_WORD, with which every vocabulary starts."""
SHOUTING = "<shouting>"
"""A vocabulary that has this entry marks words in capitals with it."""

_EXPECTED_WORD_COST = 60
_COST_BAR, _BAR_PER_LETTER = 66, 13


@dataclass(frozen=True, slots=True)
class Reading:
    """A batch of comments as words. `starts`, `ends` and `keys` run alongside `tokens.ids`."""

    reader: "Vocabulary"
    texts: Sequence[str]
    utf8: Bytes
    offsets: Indices
    sizes: Indices
    """Where each comment lies in `utf8`."""
    tokens: Tokens
    starts: Ids
    ends: Ids
    """Where each word lies in its comment, in bytes. A mark of shouting takes up none."""
    keys: Keys
    """Equal for equal words, unknown ones included."""

    def in_code_points(self, rows: Indices, places: Ids) -> Indices:
        """Convert some of `starts` or `ends`, which belong to the comments `rows`."""
        return to_code_points(self.utf8, self.offsets[rows], places.astype(np.int64))

    def texts_of(self, passages: Tokens, owners: Indices) -> list[str]:
        """The text of each run of words. One that opens or closes its comment reaches its edge."""
        texts = [self.texts[row] for row in owners.tolist()]
        for at in np.flatnonzero(passages.lengths < self.tokens.lengths[owners]).tolist():
            row, first = owners[at], passages.starts[at]
            end, opening = first + passages.lengths[at], self.tokens.starts[row]
            left = self.starts[first] if first > opening else 0
            right = self.ends[end - 1] if end < opening + self.tokens.lengths[row] else None
            comment = self.utf8[self.offsets[row] :][: self.sizes[row]]
            texts[at] = comment[left:right].tobytes().decode("utf-8", "surrogatepass")
        return texts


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
        return self.read(batch.texts, IDS).tokens

    def read(self, texts: Sequence[str], detail: int = PLACES) -> Reading:
        """`detail` is IDS, PLACES or KEYS. Each adds arrays, and KEYS marks no shouting."""
        packed, shouting = pack(texts), 0 if detail == KEYS else self.shouting
        ids, lengths, starts, ends, keys = split(self._tables, *packed, detail, shouting)
        return Reading(self, texts, *packed, Tokens.from_lengths(ids, lengths), starts, ends, keys)

    def expecting(self, words: Iterable[str]) -> "Vocabulary":
        """A copy that knows these words, however new they are, and looks out for them."""
        places = {word: place for place, word in enumerate(self.words)}
        expected = [places.setdefault(word, len(places)) for word in words]
        costs = np.full((len(places), 2), NEVER, np.uint8)
        costs[: len(self)] = self.costs
        costs[expected] = np.minimum(costs[expected], _EXPECTED_WORD_COST)
        return Vocabulary(list(places), costs, self.rare_words, self.glyphs, self.prices)


def save(vocabulary: Vocabulary, folder: Path, name: str) -> Part:
    np.savez_compressed(
        folder / f"{name}.npz",
        words=np.frombuffer(" ".join(vocabulary.words).encode(), np.uint8),
        costs=vocabulary.costs,
        rare_words=np.frombuffer(vocabulary.rare_words.encode(), np.uint8),
        glyphs=vocabulary.glyphs,
        prices=vocabulary.prices,
    )
    return Part(kind="vocabulary", files={"arrays": f"{name}.npz"})


def load(part: Part, store: PartStore) -> Vocabulary:
    with np.load(store.path(part, "arrays")) as arrays:
        words, rare_words = (arrays[key].tobytes().decode() for key in ("words", "rare_words"))
        prices = Prices(*map(int, arrays["prices"]))
        return Vocabulary(words.split(" "), arrays["costs"], rare_words, arrays["glyphs"], prices)


def save_blame(probabilities: Floats, folder: Path, name: str) -> Part:
    """For each word, out of 255, how likely it is to be the abuse in a comment."""
    np.save(folder / f"{name}.npy", np.rint(probabilities * 255).astype(np.uint8))
    return Part(kind="blame", files={"table": f"{name}.npy"})


def load_blame(part: Part, store: PartStore) -> Bytes:
    return np.asarray(np.load(store.path(part, "table")))
