"""Exact tests of whether two models differ beyond noise, on the same comments.

Only the comments that one flags and the other does not are evidence. If neither model is better,
each of those is as likely to be flagged by the one as by the other.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from operator import add

import numpy as np
from scipy.stats import binom

from hushwire.arrays import Bools

RISK = 0.05
"""The chance that a candidate which is no worse is refused, over all tests together."""

_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Flags:
    """How the two models treated some comments."""

    rows: int
    both: int
    lost: int
    gained: int

    @classmethod
    def count(cls, current: Bools, candidate: Bools, rows: Bools) -> "Flags":
        old, new = current[rows], candidate[rows]
        return cls(len(old), *(int(kind.sum()) for kind in (old & new, old & ~new, ~old & new)))

    def __add__(self, other: "Flags") -> "Flags":
        return Flags(*map(add, astuple(self), astuple(other)))

    @property
    def current(self) -> int:
        return self.both + self.lost

    @property
    def candidate(self) -> int:
        return self.both + self.gained

    @property
    def disputed(self) -> int:
        return self.lost + self.gained


@dataclass(frozen=True)
class Evidence:
    p: float
    """The chance of a result at least this bad, if the candidate is no worse."""
    disputed: int


def fewer(flags: Flags) -> Evidence:
    """McNemar's test, one-sided."""
    return Evidence(float(binom.cdf(flags.gained, flags.disputed, 0.5)), flags.disputed)


def more(flags: Flags) -> Evidence:
    return Evidence(float(binom.cdf(flags.lost, flags.disputed, 0.5)), flags.disputed)


def less_precise(right: Flags, wrong: Flags) -> Evidence:
    """A permutation test, summed over the ways to share out the disputed flags."""

    def change(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
        new = right.both + hits, wrong.both + misses
        old = right.both + right.disputed - hits, wrong.both + wrong.disputed - misses
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nan_to_num(new[0] / sum(new) - old[0] / sum(old)))

    def likely(disputed: int) -> tuple[np.ndarray, np.ndarray]:
        chances = binom.pmf(np.arange(disputed + 1), disputed, 0.5)
        return np.flatnonzero(chances > _NEGLIGIBLE), chances[chances > _NEGLIGIBLE]

    (hits, by_hits), (misses, by_misses) = likely(right.disputed), likely(wrong.disputed)
    seen = change(np.array(right.gained), np.array(wrong.gained))
    as_bad = change(hits[:, None], misses) <= seen + _NEGLIGIBLE
    return Evidence(float(by_hits @ as_bad @ by_misses), right.disputed + wrong.disputed)


def beyond_noise(tests: Sequence[Evidence]) -> list[bool]:
    """Holm's correction, so that comparing more things does not refuse more good candidates.

    A test with too few disputed comments ever to fail is not counted, or the many small groups
    would blunt the tests of the large ones.
    """
    able = [at for at, test in enumerate(tests) if 0.5**test.disputed <= RISK]
    failed = [False] * len(tests)
    for rank, at in enumerate(sorted(able, key=lambda at: tests[at].p)):
        if tests[at].p > RISK / (len(able) - rank):
            break
        failed[at] = True
    return failed
