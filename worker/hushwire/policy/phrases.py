"""Finds an operator's phrases in comments, as whole words and through disguises."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushwire.arrays import Bools, Indices, Keys
from hushwire.errors import HushwireError
from hushwire.text.vocabulary import Reading, Vocabulary
from hushwire.text.words.index import EXCLAMATION
from hushwire.text.words.odd_words import KEYS

_PLAIN_WORD = re.compile(r"(?<![\w*@$])[a-z]+(?:'[a-z]+)?(?![\w*@$])")
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Match(NamedTuple):
    start: int
    end: int
    phrase: str
    exact: bool = True
    """False if the span holds other words too, as it may under a right-to-left override."""


def _reader_for(phrases: Sequence[str], vocabulary: Vocabulary) -> Vocabulary:
    """A vocabulary that knows the phrases' words, so that a word coined today is found too."""
    decomposed = unicodedata.normalize("NFKD", " ".join(phrases).lower().replace("’", "'"))
    plain = "".join(part for part in decomposed if not unicodedata.combining(part))
    return vocabulary.expecting(_PLAIN_WORD.findall(plain))


def _words(reading: Reading) -> tuple[Indices, Indices, Keys]:
    """Each word's place in `reading`, its row and its key. Exclamation marks are no words here."""
    tokens = reading.tokens
    places = np.flatnonzero(tokens.ids != EXCLAMATION)
    return places, np.repeat(np.arange(len(tokens)), tokens.lengths)[places], reading.keys[places]


def _shares_span(reading: Reading, places: Indices, rows: Indices, words: Indices) -> Bools:
    """Whether the span of each of these words overlaps that of the word before it."""
    words, inside = words % len(places), (words > 0) & (words < len(places))
    overlaps = reading.starts[places[words]] < reading.ends[places[words - 1]]
    return np.asarray(inside & overlaps & (rows[words] == rows[words - 1]))


def _extend(prefixes: Keys, keys: Keys) -> Keys:
    mixed = prefixes * _MIX
    return np.asarray((mixed ^ (mixed >> np.uint64(29))) + keys)


class Phrases:
    def __init__(self, phrases: Sequence[str], vocabulary: Vocabulary) -> None:
        self._reader = _reader_for(phrases, vocabulary)
        _, rows, keys = _words(self._reader.read(phrases, KEYS))
        bounds = np.searchsorted(rows, np.arange(len(phrases) + 1))
        self._whole: dict[tuple[int, int], list[str]] = defaultdict(list)
        prefixes = defaultdict(list)
        for phrase, first, end in zip(phrases, bounds[:-1], bounds[1:], strict=True):
            if first == end:
                raise HushwireError(f'the policy\'s phrase "{phrase}" has no words to look for.')
            prefix = np.zeros(1, np.uint64)
            for depth in range(end - first):
                prefix = _extend(prefix, keys[first + depth : first + depth + 1])
                prefixes[depth].append(prefix[0])
            self._whole[int(end - first) - 1, int(prefix[0])].append(phrase)
        self._prefixes = [np.unique(prefixes[depth]) for depth in range(len(prefixes))]
        self._endings = [
            np.array([key for length, key in self._whole if length == depth], np.uint64)
            for depth in range(len(prefixes))
        ]

    def find(self, texts: Sequence[str]) -> dict[int, list[Match]]:
        """The matches in each text that has any, by row, in the order of their starts."""
        reading = self._reader.read(texts, KEYS)
        places, rows, keys = _words(reading)
        found: dict[int, list[Match]] = defaultdict(list)
        # Every word may start a phrase. Each round keeps those that still can.
        firsts, prefixes = np.arange(len(keys)), np.zeros(len(keys), np.uint64)
        for depth, (known, endings) in enumerate(zip(self._prefixes, self._endings, strict=True)):
            lasts = np.minimum(firsts + depth, len(keys) - 1)
            prefixes = _extend(prefixes, keys[lasts])
            alive = known[np.searchsorted(known, prefixes) % len(known)] == prefixes
            alive &= (rows[lasts] == rows[firsts]) & (lasts == firsts + depth)
            firsts, prefixes = firsts[alive], prefixes[alive]
            whole = np.isin(prefixes, endings)
            owners = rows[firsts[whole]]
            starts = reading.in_code_points(owners, reading.starts[places[firsts[whole]]])
            ends = reading.in_code_points(owners, reading.ends[places[firsts[whole] + depth]])
            shared = _shares_span(reading, places, rows, firsts[whole])
            shared |= _shares_span(reading, places, rows, firsts[whole] + depth + 1)
            columns = (c.tolist() for c in (owners, starts, ends, prefixes[whole], ~shared))
            for row, start, end, key, exact in zip(*columns, strict=True):
                found[row] += (Match(start, end, p, exact) for p in self._whole[depth, key])
        return {row: sorted(matches) for row, matches in found.items()}
