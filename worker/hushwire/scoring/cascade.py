"""Runs an ensemble over a batch: cheap stages first, and only doubtful comments go on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from hushwire.arrays import Bools, Floats
from hushwire.errors import HushwireError
from hushwire.scoring.ensemble import Blend, Ensemble, Stage
from hushwire.text.batch import Batch


@dataclass
class Work:
    """What judging a batch took, for metrics."""

    settled: list[int]
    """Comments, or windows of long ones, that each stage settled; the last is the full blend."""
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


def in_doubt(stage: Stage, labels: Sequence[str], scores: Floats) -> Bools:
    doubtful = np.zeros(len(scores), np.bool_)
    for label, band in stage.bands.items():
        column = scores[:, labels.index(label)]
        doubtful |= (column >= band.low) & (column <= band.high)
    return doubtful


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
        self._stages = (*ensemble.cascade, ensemble)
        self._labels, self._scorers = labels, scorers

    def new_work(self) -> Work:
        return Work(settled=[0] * len(self._stages))

    def scores(self, batch: Batch, work: Work) -> Floats:
        """A row per comment and a column per label."""
        result = rows = None
        known: dict[str, Floats] = {}
        for number, stage in enumerate(self._stages):
            for name in stage.members:
                if name not in known:
                    with work.timing(name):
                        known[name] = self._scorers[name](batch)
            scores = combine(stage, known)
            if result is None:
                result = scores
            else:
                result[rows] = scores
            onward = np.empty(0, np.int64)
            if isinstance(stage, Stage):
                onward = np.flatnonzero(in_doubt(stage, self._labels, scores))
            work.settled[number] += len(batch) - len(onward)
            if not len(onward):
                break
            rows = onward if rows is None else rows[onward]
            batch = batch.take(onward)
            known = {name: earlier[onward] for name, earlier in known.items()}
        assert result is not None
        return result
