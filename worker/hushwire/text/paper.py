"""The paper's preprocessing: letters only, no stop words, Porter's stemmer, WordNet's lemmas."""

import gzip
import json
import re
import string
from collections.abc import Sequence
from itertools import chain, repeat
from pathlib import Path

import numpy as np
from nltk.stem.porter import PorterStemmer

from hushwire.parts import Part, PartStore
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
# Porter's rules change a word only if it has one of these endings.
_ENDINGS = (*"seyi", "ed", "ing", "al", "er", "ator", "ism", "ful", "ic", "nt", "ion", "ou", "ll")
# Every suffix that Porter's rules read is made of these pieces. The longest are tried first.
_PIECES = (
    "ation abil ator ibil ment ness sion tion abl anc ant bil enc ent ful ibl ing ism log ous "
    "al at bl ed er ic it iv iz ou e i l s y"
)
_SUFFIXES_BACKWARDS = re.compile(f"(?:{'|'.join(piece[::-1] for piece in _PIECES.split())})+")
_LETTER_KINDS = str.maketrans("aeioubcdfghjklmnpqrstvwxz", "v" * 5 + "c" * 20)
_LETTERS_SEEN = (2, 3, 1)  # How far back into a root the rules look, for each of its measures.


class Lexicon(Schema):
    """All that the recipe needs of NLTK's data."""

    stop_words: frozenset[str]
    lemmas: dict[str, str]
    """Each form that WordNet's lemmatiser changes, with what it becomes."""


def split(text: str) -> list[bytes]:
    """The runs of `[A-Za-z]`, in lower case."""
    return text.encode("ascii", "replace").translate(_LOWER_LETTERS).split()


class Stems(dict[bytes, str]):
    """The stem of any word from `split`, worked out on first sight. A stop word's is empty.

    Threads need no lock: an entry depends on its word alone, so a race only repeats work.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._porter = PorterStemmer()
        self._stemmed_suffixes: dict[tuple[int, str, bool, str], str] = {}

    def __missing__(self, word: bytes) -> str:
        stem = word.decode()
        if stem in self._lexicon.stop_words:
            stem = ""
        elif stem.endswith(_ENDINGS) and (found := _SUFFIXES_BACKWARDS.match(stem[::-1])):
            stem = self._porter_stem(stem[: -found.end()], stem[-found.end() :])
        stem = self._lexicon.lemmas.get(stem, stem)
        if len(word) <= LONGEST_CACHED:
            if len(self) >= CACHED_WORDS:
                self.clear()
                self._stemmed_suffixes.clear()
            self[word] = stem
        return stem

    def _porter_stem(self, root: str, suffixes: str) -> str:
        """NLTK's stemmer is slow, so it runs once for all words that its rules cannot tell apart.

        They change only suffixes. Of the root they see its measure (whether a consonant follows a
        vowel never, once or more often), its last vowels, and a final w, x, y or double letter.
        """
        word = root + suffixes
        halvable = root[-1:] == root[-2:-1] and suffixes.startswith(("ed", "ing"))
        if halvable or "yy" in word or word in self._porter.pool or len(word) > LONGEST_CACHED:
            return str(self._porter.stem(word))
        kinds = root.translate(_LETTER_KINDS).replace("cy", "cv").replace("y", "c")
        measure = min(kinds.count("vc"), 2)
        key = (
            measure,
            kinds[-_LETTERS_SEEN[measure] :],
            measure == 1 and root[-1] in "wxy",
            suffixes,
        )
        if (stemmed := self._stemmed_suffixes.get(key)) is None:
            stemmed = self._stemmed_suffixes[key] = self._porter.stem(word).removeprefix(root)
        return root + stemmed


class PaperText:
    """Turns text into stems. As a reader, it gives their characters."""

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


def save_text(lexicon: Lexicon, folder: Path, name: str) -> Part:
    content = {"stop_words": sorted(lexicon.stop_words), "lemmas": lexicon.lemmas}
    part = Part(kind="paper_text", files={"lexicon": f"{name}.json.gz"})
    packed = gzip.compress(json.dumps(content).encode(), compresslevel=4, mtime=0)
    (folder / part.files["lexicon"]).write_bytes(packed)
    return part


def load_text(part: Part, store: PartStore) -> PaperText:
    content = gzip.decompress(store.path(part, "lexicon").read_bytes())
    return PaperText(Lexicon.model_validate_json(content))


def save_vocabulary(stems: Sequence[str], folder: Path, name: str, text: str) -> Part:
    """`text` names the part that makes the stems."""
    part = Part(kind="paper_vocabulary", files={"stems": f"{name}.txt"}, uses={"text": text})
    (folder / part.files["stems"]).write_text("\n".join(stems), encoding="utf-8")
    return part


def load_vocabulary(part: Part, store: PartStore) -> PaperVocabulary:
    stems = store.path(part, "stems").read_text(encoding="utf-8").splitlines()
    return PaperVocabulary(store.get(part.uses["text"]), stems)
