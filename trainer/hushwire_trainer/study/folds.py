"""Stratified folds that keep the copies of a comment together."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hushwire.arrays import Bools, Indices
from hushwire_trainer.data.examples import text_key

CALIBRATION_SHARE = 10
"""One in this many of a fold's training rows is kept from the model, to calibrate it."""


@dataclass(frozen=True)
class Fold:
    training: Indices
    calibration: Indices
    test: Indices


def group_copies(texts: Sequence[str]) -> Indices:
    """A number for each comment, the same for those that differ only in case and white space."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text_key(text), len(numbers)) for text in texts], np.int64)


def distinct_classes(groups: Indices, positive: Bools) -> tuple[Indices, Indices, Bools]:
    """Each row's group numbered from 0, each group's size, and whether it is mostly positive."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return members, sizes, 2 * np.bincount(members, positive) > sizes


def deal(groups: Indices, positive: Bools, piles: int, seed: int) -> Indices:
    """Each row's pile. Piles get whole groups, and as equal a share of each class as they can.

    scikit-learn's StratifiedGroupKFold does the same, but takes seconds on a corpus.
    """
    members, sizes, classes = distinct_classes(groups, positive)
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    dealt = np.empty(len(sizes), np.int64)
    for wanted in (False, True):
        loads = [(0, pile) for pile in range(piles)]
        for group in order[classes[order] == wanted].tolist():
            load, lightest = loads[0]
            dealt[group] = lightest
            heapq.heapreplace(loads, (load + int(sizes[group]), lightest))
    return dealt[members]


def make_folds(groups: Indices, positive: Bools, count: int, seed: int) -> list[Fold]:
    piles = deal(groups, positive, count, seed)
    folds = []
    for pile in range(count):
        rest = np.flatnonzero(piles != pile)
        held = deal(groups[rest], positive[rest], CALIBRATION_SHARE, seed + pile) == 0
        folds.append(Fold(rest[~held], rest[held], np.flatnonzero(piles == pile)))
    return folds
