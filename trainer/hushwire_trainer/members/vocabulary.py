"""Chooses the words that a model knows, and gives each a vector."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import compress
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from hushwire.arrays import Bytes, Floats
from hushwire.text.vocabulary import CODE, MARKERS, SHOUTING, Vocabulary
from hushwire.text.words import glyphs
from hushwire.text.words.respelling import NEVER, Prices
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.data.usage import WORD, Usage
from hushwire_trainer.data.vectors import read_vectors
from hushwire_trainer.members.glyph_table import build_glyph_table
from hushwire_trainer.recipe import VocabularySettings

_STRETCHED = re.compile(r"(.)\1\1")
_RARE_WORDS = 100_000
_ABUSIVE_SHARE = 0.05
"""Of the vocabulary, kept for words that the corpus lacks but whose vectors look abusive."""
_VECTOR_LENGTH = 6.0
_MARKS = (CODE, SHOUTING)


def _costs(words: list[str], usage: Usage) -> Bytes:
    counts = np.array([usage.comments[word] for word in words])
    surprise = -10 * np.log((counts + 0.5) / (usage.comments.total() + 1))
    abusiveness = np.array([usage.abusiveness(word) for word in words])
    costs = np.column_stack([surprise, surprise - 50 * abusiveness**2]).clip(1, NEVER - 1)
    # Seeking words that nobody uses would only find them inside names.
    costs[(counts < 3) & (abusiveness < 0.2)] = NEVER
    return costs.astype(np.uint8)


def build_vocabulary(
    examples: Examples, settings: VocabularySettings, files: Mapping[str, Path], seed: int
) -> tuple[Vocabulary, Floats | None]:
    """The vocabulary of the training rows, and a vector for each of its ids."""
    usage = Usage(examples)
    emoji = _emoji_names()
    rare_words: list[str] = []
    matrix = None
    if settings.vectors is None:
        words = [word for word, count in usage.comments.most_common(settings.size) if count > 1]
    else:
        known = dict(zip(*read_vectors(files[settings.vectors]), strict=True))
        _add_contractions(known, usage)
        words, rare_words = _choose(known, usage, settings.size)
        rows = [known[word] for word in words]
        zero = np.zeros_like(next(iter(known.values())))
        rows += [sum((_unit(known.get(w, zero)) for w in name), zero) for name in emoji.values()]
        matrix = _reduce(np.array(rows, np.float32), settings.width, seed)
        if settings.extra is not None:
            matrix = np.hstack([matrix, _extra(files[settings.extra], words, emoji)])

    entries = [*MARKERS, *words, *emoji, *_MARKS]
    costs = np.full((len(entries), 2), NEVER, np.uint8)
    costs[len(MARKERS) : len(MARKERS) + len(words)] = _costs(words, usage)
    return Vocabulary(entries, costs, " ".join(rare_words), build_glyph_table(), Prices()), matrix


def _extra(path: Path, words: list[str], emoji: Mapping[str, list[str]]) -> Floats:
    """Zero for markers, and for words that the file lacks."""
    listed, matrix = read_vectors(path)
    known, zero = dict(zip(listed, matrix, strict=True)), np.zeros(matrix.shape[1], np.float32)
    rows = [known.get(word, zero) for word in words]
    rows += [sum((known.get(w, zero) / len(name) for w in name), zero) for name in emoji.values()]
    return np.array([*[zero] * len(MARKERS), *rows, *[zero] * len(_MARKS)])


def _emoji_names() -> dict[str, list[str]]:
    """Vector files have few emoji, so each gets the vector of the words in its Unicode name."""
    symbols = map(chr, np.flatnonzero(build_glyph_table()[:, glyphs.KIND] == glyphs.SYMBOL))
    return {
        symbol: WORD.findall(unicodedata.name(symbol, "").lower())
        for symbol in symbols
        if "\u2190" <= symbol < "\u2800" or "\u2b00" <= symbol < "\u2c00" or symbol >= "\U0001f300"
    }


def _add_contractions(known: dict[str, Floats], usage: Usage) -> None:
    for word, count in usage.comments.items():
        if "'" in word and count >= 20 and word not in known:
            cut = word.index("'") - word.endswith("n't")
            if word[:cut] in known and word[cut:] in known:
                known[word] = _unit(known[word[:cut]]) + _unit(known[word[cut:]])


def _choose(known: dict[str, Floats], usage: Usage, size: int) -> tuple[list[str], list[str]]:
    """The words that get an id, commonest first, and the rare ones that come next."""
    words = [
        word
        for word in known
        if WORD.fullmatch(word) and (usage.comments[word] >= 5 or not _STRETCHED.search(word))
    ]
    counts = np.array([usage.comments[word] for word in words])
    # A vector file lists its words by frequency, which says more than a count of 0 or 1.
    priority = counts + 0.4 * size / np.arange(1, len(words) + 1)
    order = np.argsort(-priority, kind="stable")
    common = int(size * (1 - _ABUSIVE_SHARE))
    chosen, rest = order[:common], np.sort(order[common:])
    if len(rest) and (seen := counts >= 5).any():
        matrix = _unit(np.array([known[word] for word in words]))
        probe = Ridge().fit(matrix[seen], [usage.abusiveness(w) for w in compress(words, seen)])
        suspects = np.argsort(-probe.predict(matrix[rest]), kind="stable")[: size - common]
        chosen, rest = np.concatenate([chosen, rest[suspects]]), np.delete(rest, suspects)
    return [words[i] for i in chosen], [words[i] for i in rest[:_RARE_WORDS]]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def _reduce(matrix: Floats, width: int, seed: int) -> Floats:
    """Centred vectors of one length, with a random one for each of `MARKERS` and `_MARKS`."""
    reduced = PCA(min(width, *matrix.shape), svd_solver="covariance_eigh").fit_transform(
        _unit(matrix)
    )
    markers = np.random.default_rng(seed).normal(
        size=(len(MARKERS) + len(_MARKS), reduced.shape[1])
    )
    rows = np.vstack([markers[: len(MARKERS)], reduced, markers[len(MARKERS) :]])
    return (_unit(rows) * _VECTOR_LENGTH).astype(np.float32)
