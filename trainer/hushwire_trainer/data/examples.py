"""Labelled comments, as every part of the trainer passes them on."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from hushwire.arrays import Bools, Floats


@dataclass(frozen=True)
class Examples:
    """Labelled comments. `targets` has a column per label, from 0 to 1, with NaN for unknown."""

    texts: list[str]
    labels: tuple[str, ...]
    targets: Floats
    weights: Floats


def weights_for_rate(positive: Bools, rate: float) -> Floats:
    """Row weights under which the positive rows make up `rate` of all."""
    share = positive.mean()
    return np.asarray(np.where(positive, rate / share, (1 - rate) / (1 - share)), np.float32)


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
