"""Labelled comments, as every part of the trainer passes them on."""

import hashlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from hushwire.arrays import Bools, Floats, Indices

_POOL = 16
"""Batches whose rows are sorted by length together. More would pad less, but shuffle less."""


@dataclass(frozen=True)
class Examples:
    """Labelled comments. `targets` has a column per label, from 0 to 1, with NaN for unknown."""

    texts: list[str]
    labels: tuple[str, ...]
    targets: Floats
    weights: Floats

    @property
    def has_label(self) -> Bools:
        return np.asarray(~np.isnan(self.targets).all(axis=1))

    def knows(self, label: str) -> Bools:
        return np.asarray(~np.isnan(self.targets[:, self.labels.index(label)]))

    def labelled(self) -> "Examples":
        known = self.has_label
        texts = list(compress(self.texts, known))
        return Examples(texts, self.labels, self.targets[known], self.weights[known])


def weights_for_rate(positive: Bools, rate: float) -> Floats:
    """Row weights under which the positive rows make up `rate` of all."""
    share = positive.mean()
    return np.asarray(np.where(positive, rate / share, (1 - rate) / (1 - share)), np.float32)


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def text_hash(text: str) -> str:
    """Names a comment without holding it."""
    return hashlib.sha256(text_key(text).encode("utf-8", "surrogatepass")).hexdigest()[:16]


def shuffled_batches(lengths: Indices, size: int, random: np.random.Generator) -> Iterator[Indices]:
    """One epoch, in random order, with rows of like length together."""
    rows = random.permutation(len(lengths))
    rows = rows[np.lexsort((lengths[rows], np.arange(len(rows)) // (_POOL * size)))]
    for first in random.permutation(np.arange(0, len(rows), size)):
        yield rows[first : first + size]
