"""The main reader: it keeps every word, and sees through disguises."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hushwire.arrays import Bytes, Floats, Ids, Indices, Keys
from hushwire.errors import HushwireError
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch
from hushwire.text.packing import pack, to_code_points
from hushwire.text.sounds import abusive, respellings
from hushwire.text.tokens import Tokens
from hushwire.text.words.glyphs import INVISIBLE, KIND
from hushwire.text.words.index import EXCLAMATION, RARE, build_index, spell
from hushwire.text.words.names import build_names
from hushwire.text.words.odd_words import FIRST_EDITION, IDS, KEYS, LATEST_EDITION, PLACES, Tables
from hushwire.text.words.respelling import NEVER, Prices, Trie, build_trie
from hushwire.text.words.splitting import split

MARKERS = ("<padding>", "<unknown>", "<rare>", "<number>", "!")
"""The names of the ids below FIRST_WORD, with which every vocabulary starts."""
SHOUTING = "<shouting>"
"""A vocabulary that has this entry marks words in capitals with it."""
CODE = "<code>"
"""One that has this entry puts it after an abusive word that may be a code, as A55 may."""

_EXPECTED_WORD_COST = 60
_SKIN_TONES = slice(0x1F3FB, 0x1F400)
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
    """Where each word lies in its comment, in bytes. A mark takes up none, and a word under a
    right-to-left override takes up all that is reversed with it."""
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


class Vocabulary:
    """Reads comments as word ids. It keeps no state, so threads may share it.

    A word's id is its place in `words`. `costs` has a row for each: the surprise of meeting it as
    it is spelled and respelled, in tenths of a nat. `rare_words`, with spaces between them, are
    real but have no id of their own; knowing them keeps other words from being read into them.
    `edition` chooses the rules of reading. `expected` words are also known when spelled by sound.
    """

    def __init__(
        self,
        words: Sequence[str],
        costs: Bytes,
        rare_words: str,
        glyphs: Ids,
        prices: Prices,
        edition: int = LATEST_EDITION,
        expected: Collection[str] = (),
    ) -> None:
        self.prices, self.edition = prices, edition
        self.words, self.costs, self.rare_words, self.glyphs = words, costs, rare_words, glyphs
        self.shouting = words.index(SHOUTING) if SHOUTING in words else 0
        self.code_mark = words.index(CODE) if CODE in words else 0
        sounded: dict[str, int] = {}
        if edition > FIRST_EDITION:
            sounded = respellings(words, costs, rare_words, expected)
            glyphs = glyphs.copy()
            glyphs[_SKIN_TONES, KIND] = INVISIBLE
        ids = np.arange(len(words), dtype=np.int32)
        known = dict(zip(words[EXCLAMATION:], ids[EXCLAMATION:].tolist(), strict=True)) | sounded
        spellings, spaces = spell(" ".join([*known, rare_words]))
        all_ids = np.full(len(spaces) - 1, RARE, np.int32)
        all_ids[: len(known)] = list(known.values())
        index = build_index(spellings, spaces, all_ids)
        # Almost any two or three letters are some word. Seeking them all would shred every name.
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        sought = ids[costs[:, 1] < np.minimum(_COST_BAR + _BAR_PER_LETTER * lengths, NEVER)]
        spelled = [words[i] for i in sought.tolist()]
        meant = np.array([known.get(word, 0) for word in spelled], np.int32)
        trie = build_trie(*spell(" ".join(spelled)), meant, costs[sought])
        self._tables = Tables(
            glyphs, index, Trie(*trie), prices, edition, build_names(), abusive(costs)
        )

    def __len__(self) -> int:
        return len(self.words)

    def tokens(self, batch: Batch) -> Tokens:
        return self.read(batch.texts, IDS).tokens

    def read(self, texts: Sequence[str], detail: int = PLACES) -> Reading:
        """`detail` is IDS, PLACES or KEYS. Each adds arrays. KEYS reads all links, and no marks."""
        packed, marks = pack(texts), (0, 0) if detail == KEYS else (self.shouting, self.code_mark)
        ids, lengths, starts, ends, keys = split(self._tables, *packed, detail, *marks)
        return Reading(self, texts, *packed, Tokens.from_lengths(ids, lengths), starts, ends, keys)

    def expecting(self, words: Iterable[str]) -> "Vocabulary":
        """A copy that knows these words, however new they are, and looks out for them.

        No model was trained on what it gives, so it reads by the latest edition.
        """
        words = list(dict.fromkeys(words))
        places = {word: place for place, word in enumerate(self.words)}
        expected = [places.setdefault(word, len(places)) for word in words]
        costs = np.full((len(places), 2), NEVER, np.uint8)
        costs[: len(self)] = self.costs
        costs[expected] = np.minimum(costs[expected], _EXPECTED_WORD_COST)
        return Vocabulary(
            list(places), costs, self.rare_words, self.glyphs, self.prices, expected=words
        )


def save(vocabulary: Vocabulary, folder: Path, name: str) -> Part:
    np.savez_compressed(
        folder / f"{name}.npz",
        words=np.frombuffer(" ".join(vocabulary.words).encode(), np.uint8),
        costs=vocabulary.costs,
        rare_words=np.frombuffer(vocabulary.rare_words.encode(), np.uint8),
        glyphs=vocabulary.glyphs,
        prices=vocabulary.prices,
        edition=vocabulary.edition,
    )
    return Part(kind="vocabulary", files={"arrays": f"{name}.npz"})


def load(part: Part, store: PartStore) -> Vocabulary:
    with np.load(store.path(part, "arrays")) as arrays:
        words, rare_words = (arrays[key].tobytes().decode() for key in ("words", "rare_words"))
        prices = Prices(*map(int, arrays["prices"]))
        edition = int(arrays.get("edition", FIRST_EDITION))
        if edition > LATEST_EDITION:
            raise HushwireError(
                f"this Hushwire has no edition {edition} of reading. Upgrade Hushwire."
            )
        return Vocabulary(
            words.split(" "), arrays["costs"], rare_words, arrays["glyphs"], prices, edition
        )


def save_blame(probabilities: Floats, folder: Path, name: str) -> Part:
    """For each word, out of 255, how likely it is to be the abuse in a comment."""
    np.save(folder / f"{name}.npy", np.rint(probabilities * 255).astype(np.uint8))
    return Part(kind="blame", files={"table": f"{name}.npy"})


def load_blame(part: Part, store: PartStore) -> Bytes:
    return np.asarray(np.load(store.path(part, "table")))
