"""How far live scores are from those that the bundle gave on its own held-out traffic."""

import math
import threading
from collections.abc import Collection, Sequence

import numpy as np

from hushwire.arrays import Floats
from hushwire.bundle.manifest import Reference

_MEMORY = 10_000
"""A comment's weight falls by a factor of e over this many later ones."""
_ENOUGH = 1000
# An empty bin would make the index infinite.
_SMALLEST_SHARE = 1e-3


class Drift:
    """Follows each label that has a reference."""

    def __init__(self, labels: Sequence[str], reference: Reference) -> None:
        self._labels = list(reference)
        self._columns = [labels.index(label) for label in reference]
        self._reference = np.maximum(list(reference.values()), _SMALLEST_SHARE)
        self._counts = np.zeros(self._reference.shape)
        self._lock = threading.Lock()

    def observe(self, scores: Floats) -> None:
        """`scores` has a row per comment and a column per label."""
        labels, bins = self._counts.shape
        cells = np.minimum((scores[:, self._columns] * bins).astype(np.intp), bins - 1)
        cells += bins * np.arange(labels)
        counts = np.bincount(cells.ravel("K"), minlength=labels * bins).reshape(labels, bins)
        with self._lock:
            self._counts = self._counts * math.exp(-len(scores) / _MEMORY) + counts

    def index(self, on: Collection[str]) -> float | None:
        """The highest population stability index of the labels that are on.

        If none of those has a reference, the other labels stand in. It is None while it would be
        mostly noise.
        """
        counts = self._counts
        if (seen := counts[0].sum()) < _ENOUGH:
            return None
        shares = np.maximum(counts / seen, _SMALLEST_SHARE)
        indices = ((shares - self._reference) * np.log(shares / self._reference)).sum(axis=1)
        followed = [label in on for label in self._labels]
        return float((indices[followed] if any(followed) else indices).max())
