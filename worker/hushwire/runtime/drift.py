"""How far live scores are from those that the bundle gave on its own held-out traffic."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from hushwire.arrays import Floats

_MEMORY = 10_000
"""A comment's weight falls by a factor of e over this many later ones."""
_ENOUGH = 1000
# An empty bin would make the index infinite.
_SMALLEST_SHARE = 1e-3


class Drift:
    def __init__(self, reference: Sequence[float]) -> None:
        self._reference = np.maximum(reference, _SMALLEST_SHARE)
        self._counts = np.zeros(len(reference))
        self._lock = threading.Lock()

    def observe(self, scores: Floats) -> None:
        bins = len(self._counts)
        counts = np.bincount(np.minimum((scores * bins).astype(np.intp), bins - 1), minlength=bins)
        with self._lock:
            self._counts = self._counts * math.exp(-len(scores) / _MEMORY) + counts

    def index(self) -> float | None:
        """The population stability index, or None while it would be mostly noise."""
        counts = self._counts
        if counts.sum() < _ENOUGH:
            return None
        shares = np.maximum(counts / counts.sum(), _SMALLEST_SHARE)
        return float(((shares - self._reference) * np.log(shares / self._reference)).sum())
