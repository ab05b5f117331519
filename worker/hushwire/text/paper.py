"""The paper's preprocessing: letters only, no stop words, Porter's stemmer, WordNet's lemmas."""

import string
from collections.abc import Callable, Sequence
from itertools import chain, repeat

import numpy as np
from nltk.stem.porter import PorterStemmer

from hushwire.schema import Schema
from hushwire.text.batch import Batch
from hushwire.text.tokens import Tokens

UNKNOWN = 1
FIRST_STEM = 2
CACHED_WORDS = 250_000
LONGEST_CACHED = 40

_LOWER_LETTERS = bytes(
    ord(chr(byte).lower() if chr(byte) in string.ascii_letters else " ") for byte in range(256)
)
# Each step of NLTK's Porter stemmer, with endings that cover all of its rules. A step tries its
# rules one by one, and most words match none, so passing those by takes most of the time off.
_STEP_ENDINGS = {
    "_step1a": ("s",),
    "_step1b": ("ed", "ing"),
    "_step1c": ("y",),
    "_step2": ("tional", "ci", "izer", "li", "ation", "ator", "alism", "ness", "iti", "logi"),
    "_step3": ("icate", "ative", "alize", "iciti", "ical", "ful", "ness"),
    "_step4": (
        "al", "nce", "er", "ic", "ble", "nt", "ion", "ou", "ism", "ate", "iti", "ous", "ive", "ize",
    ),
    "_step5a": ("e",),
    "_step5b": ("ll",),
}  # fmt: skip


class Lexicon(Schema):
    """All that the recipe needs of NLTK's data."""

    stop_words: frozenset[str]
    lemmas: dict[str, str]
    """Each form that WordNet's lemmatiser changes, with what it becomes."""


def split(text: str) -> list[bytes]:
    """The runs of `[A-Za-z]`, in lower case."""
    return text.encode("ascii", "replace").translate(_LOWER_LETTERS).split()


def _only_for(endings: tuple[str, ...], step: Callable[[str], str]) -> Callable[[str], str]:
    return lambda word: step(word) if word.endswith(endings) else word


class Stems(dict[bytes, str]):
    """The stem of any word from `split`, worked out on first sight. A stop word's is empty.

    Threads need no lock: an entry depends on its word alone, so a race only repeats work.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._porter = PorterStemmer()
        for name, endings in _STEP_ENDINGS.items():
            setattr(self._porter, name, _only_for(endings, getattr(self._porter, name)))

    def __missing__(self, word: bytes) -> str:
        stem = word.decode()
        if stem in self._lexicon.stop_words:
            stem = ""
        else:
            stem = self._porter.stem(stem, to_lowercase=False)
        stem = self._lexicon.lemmas.get(stem, stem)
        if len(word) <= LONGEST_CACHED:
            if len(self) >= CACHED_WORDS:
                self.clear()
            self[word] = stem
        return stem


class PaperText:
    """Turns comments into stems. Safe across threads; callers go through `Batch.shared`."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.stem = Stems(lexicon).__getitem__

    def stems(self, batch: Batch) -> list[list[str]]:
        return [[*filter(None, map(self.stem, split(text)))] for text in batch.texts]

    def tokens(self, batch: Batch) -> Tokens:
        """The characters of each comment's stems, with a space between stems."""
        rows = [" ".join(stems).encode() for stems in batch.shared(self.stems)]
        characters = np.frombuffer(b"".join(rows), np.uint8).astype(np.int32)
        return Tokens.from_lengths(characters, np.fromiter(map(len, rows), np.int64))


class PaperVocabulary:
    """Gives the stems that were seen in training their ids, and all others `UNKNOWN`."""

    def __init__(self, text: PaperText, stems: Sequence[str]) -> None:
        self.text = text
        self.ids = {stem: number for number, stem in enumerate(stems, FIRST_STEM)}

    def tokens(self, batch: Batch) -> Tokens:
        rows = batch.shared(self.text.stems)
        ids = np.fromiter(map(self.ids.get, chain.from_iterable(rows), repeat(UNKNOWN)), np.int32)
        return Tokens.from_lengths(ids, np.fromiter(map(len, rows), np.int64))
