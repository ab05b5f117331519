"""Thresholds that give a wanted precision, or a wanted amount of review."""

import numpy as np
from scipy.special import expit, logit

from hushwire.arrays import Floats

_FEWEST_FLAGS = 10
_EDGE = 1e-7


def _cuts(scores: Floats, *columns: Floats) -> tuple[Floats, ...]:
    """Each distinct score, highest first, and the sums of the columns over the rows it flags."""
    order = np.argsort(-scores, kind="stable")
    lasts = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    return scores[order][lasts], *(np.cumsum(c[order], dtype=float)[lasts] for c in columns)


def for_precision(targets: Floats, scores: Floats, weights: Floats, wanted: float) -> float | None:
    """The lowest threshold that is right this often, or None. A handful of flags proves nothing."""
    known = ~np.isnan(targets)
    weights, ones = weights[known], np.ones(known.sum(), np.float32)
    cuts, hits, flags, rows = _cuts(scores[known], weights * (targets[known] > 0.5), weights, ones)
    good = np.flatnonzero((hits >= wanted * flags) & (rows >= _FEWEST_FLAGS))
    return float(cuts[good[-1]]) if len(good) else None


def for_budget(scores: Floats, thresholds: Floats, weights: Floats, budget: float) -> Floats:
    """All thresholds, moved by the same log-odds until at most `budget` of the rows is flagged."""
    base = logit(thresholds.astype(float).clip(_EDGE, 1 - _EDGE))
    excess = (logit(scores.astype(float).clip(_EDGE, 1 - _EDGE)) - base).max(axis=1)
    cuts, flags = _cuts(excess, weights / weights.sum())
    # Halfway between the last score that fits and the first that does not.
    edges = np.concatenate([[cuts[0] + 1], cuts, [cuts[-1] - 1]])
    fitting = int(np.searchsorted(flags, budget, "right"))
    return np.asarray(expit(base + edges[fitting : fitting + 2].mean()), np.float32)
