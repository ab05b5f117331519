"""Runs an ensemble over passages: cheap stages first, and only doubtful passages go on."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from hushwire.arrays import Floats, Indices
from hushwire.bundle.ensemble import MARGIN, Blend, Ensemble, Stage
from hushwire.errors import HushwireError
from hushwire.text.batch import Batch


@dataclass
class WorkDone:
    """What judging a batch took, for metrics."""

    settled: list[int]
    """Passages that each stage settled; the last is the full blend."""
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    words: int = 0
    unknown_words: int = 0

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[step] += perf_counter() - start


def combine(blend: Blend, scores: Mapping[str, Floats]) -> Floats:
    if blend.combine == "max":
        return np.asarray(np.maximum.reduce([scores[name] for name in blend.members]))
    if len(blend.members) == 1 and blend.combine == "mean":
        return scores[next(iter(blend.members))]
    total = sum(blend.members.values())
    shares = [
        np.float32(weight / total)
        * (scores[name] >= 0.5 if blend.combine == "vote" else scores[name])
        for name, weight in blend.members.items()
    ]
    return np.asarray(np.minimum(np.add.reduce(shares), np.float32(1)))


Bands = tuple[Floats, Floats]
"""The lowest and highest doubtful scores of a stage: a row per set of rules, a column per label."""


def bands_of(stage: Stage, labels: Sequence[str], review: Floats, remove: Floats) -> Bands:
    """The stage's bands, widened around these thresholds, of which infinite ones are not set."""
    rows = [stage.bands.get(label) for label in labels]
    edges = [(band.low, band.high, band.margin) if band else (2, -1, MARGIN) for band in rows]
    low, high, margin = np.array(edges, np.float32).T
    for thresholds, confirmed in ((review, False), (remove, True)):
        is_set, given, factor = np.isfinite(thresholds), np.minimum(thresholds, 1), np.exp(margin)
        below, above = (given * odds / (given * odds + 1 - given) for odds in (1 / factor, factor))
        low = np.where(is_set, np.minimum(low, below), low)
        high = np.where(is_set, np.maximum(high, 1 if confirmed else above), high)
    return low, high


class Cascade:
    def __init__(
        self,
        ensemble: Ensemble,
        labels: Sequence[str],
        scorers: Mapping[str, Callable[[Batch], Floats]],
    ) -> None:
        for number, stage in enumerate(ensemble.cascade, 1):
            if not stage.bands or not set(stage.bands) <= set(labels):
                raise HushwireError(
                    f"stage {number} of the cascade needs bands, for labels among: "
                    f"{', '.join(labels)}. It has: {', '.join(stage.bands) or 'none'}."
                )
        self.ensemble, self._labels, self._scorers = ensemble, labels, scorers
        unset = np.full((1, len(labels)), np.inf, np.float32)
        self._bands = [bands_of(stage, labels, unset, unset) for stage in ensemble.cascade]

    def widened(self, review: Floats, remove: Floats) -> "Cascade":
        """For an operator's thresholds, with a row per set of rules. Only its end can remove."""
        other = copy.copy(self)
        other._bands = [bands_of(s, self._labels, review, remove) for s in self.ensemble.cascade]
        return other

    def new_work(self) -> WorkDone:
        return WorkDone(settled=[0] * (len(self._bands) + 1))

    def scores(self, passages: Batch, rules: Indices | None, work: WorkDone) -> Floats:
        """A row per passage and a column per label. `rules` picks each passage's row of bands."""
        result = rows = None
        known: dict[str, Floats] = {}
        for number, stage in enumerate((*self.ensemble.cascade, self.ensemble)):
            for name in stage.members:
                if name not in known:
                    with work.timing(name):
                        known[name] = self._scorers[name](passages)
            scores = combine(stage, known)
            if result is None:
                result = scores
            else:
                result[rows] = scores
            onward = np.empty(0, np.int64)
            if number < len(self._bands):
                low, high = self._bands[number]
                if rules is not None and len(low) > 1:
                    low, high = low[rules], high[rules]
                onward = np.flatnonzero(((scores >= low) & (scores <= high)).any(axis=1))
            work.settled[number] += len(passages) - len(onward)
            if not len(onward):
                break
            rows = onward if rows is None else rows[onward]
            passages, rules = passages.take(onward), None if rules is None else rules[onward]
            known = {name: earlier[onward] for name, earlier in known.items()}
        assert result is not None
        return result
