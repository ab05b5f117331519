"""The `vocabulary` part: words, their costs and the glyph table, in one compressed file."""

from pathlib import Path

import numpy as np

from hushwire.arrays import Bytes
from hushwire.bundle.parts import Part, Shelf
from hushwire.text.respelling import Prices
from hushwire.text.vocabulary import Vocabulary

_PRICES_OF_FORMAT_1 = Prices(double=12, long_run=0)


def _pack(words: str) -> Bytes:
    return np.frombuffer(words.encode(), np.uint8)


def save(vocabulary: Vocabulary, folder: Path, name: str) -> Part:
    np.savez_compressed(
        folder / f"{name}.npz",
        words=_pack(" ".join(vocabulary.words)),
        costs=vocabulary.costs,
        rare_words=_pack(vocabulary.rare_words),
        glyphs=vocabulary.glyphs,
        prices=vocabulary.prices,
    )
    return Part(kind="vocabulary", files={"arrays": f"{name}.npz"})


def load(part: Part, shelf: Shelf) -> Vocabulary:
    with np.load(shelf.path(part, "arrays")) as arrays:
        words, rare_words = (arrays[key].tobytes().decode() for key in ("words", "rare_words"))
        prices = Prices(*map(int, arrays.get("prices", _PRICES_OF_FORMAT_1)))
        return Vocabulary(words.split(" "), arrays["costs"], rare_words, arrays["glyphs"], prices)
