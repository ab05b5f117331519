"""Counts that are updated once a batch, and shown to Prometheus."""

import operator
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from prometheus_client import core
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from hushwire.scoring.moderator import Moderator
from hushwire.scoring.verdicts import ACTIONS, Verdicts
from hushwire.telemetry import catalogue
from hushwire.telemetry.catalogue import CATALOGUE, Metric

Labels = tuple[str, ...]
# By metric and labels: a number, or for a histogram the count of each bucket and then the sum.
Snapshot = dict[tuple[str, Labels], Any]


class Metrics(Collector):
    """The metrics of one process. Safe across threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._series: Snapshot = {}
        # Prometheus sees no increase in a series that is born above zero.
        for metric in CATALOGUE.values():
            if metric.kind == "counter" and not metric.labels:
                self.add(metric, 0)
        for outcome in catalogue.OUTCOMES:
            self.add(catalogue.COMMENTS, 0, outcome)
        for reason in get_args(catalogue.DeadLetterReason):
            self.add(catalogue.DEAD_LETTERS, 0, reason)

    def add(self, metric: Metric, amount: float | NDArray[Any], *labels: str) -> None:
        key = (metric.name, labels)
        with self._lock:
            # Never in place: snapshots share these arrays.
            self._series[key] = self._series.get(key, 0) + amount

    def set(self, metric: Metric, value: float, *labels: str) -> None:
        with self._lock:
            self._series[metric.name, labels] = value

    def replace(self, metric: Metric, series: Mapping[Any, float]) -> None:
        """Make these a gauge's only series."""
        with self._lock:
            self._series = {
                key: kept for key, kept in self._series.items() if key[0] != metric.name
            }
            self._series.update({(metric.name, labels): value for labels, value in series.items()})

    def observe(self, metric: Metric, values: NDArray[Any], *labels: str) -> None:
        # Sorting and then cutting at the edges is quicker than finding each value's bucket.
        ordered = np.sort(values)
        ordered = ordered[: ordered.searchsorted(ordered.dtype.type(np.inf))]  # No NaN.
        below = ordered.searchsorted(np.array(metric.buckets, values.dtype), side="right")
        self.add(metric, np.array([*below.tolist(), len(ordered), float(ordered.sum())]), *labels)

    def serving(self, moderator: Moderator) -> None:
        """Name the model. Call it again whenever the model or the policy is swapped."""
        names = (moderator.model, moderator.policy.digest, str(moderator.device))
        self.replace(catalogue.MODEL, {names: 1})
        for label in moderator.verdict_labels:
            for action in ACTIONS[1:]:
                self.add(catalogue.FLAGS, 0, label, action)

    def judged(self, verdicts: Verdicts) -> None:
        for index, count in enumerate(np.bincount(verdicts.actions).tolist()):
            self.add(catalogue.COMMENTS, count, ACTIONS[index])
            if index and count:
                labelled = verdicts.labelled[verdicts.actions == index].sum(axis=0)
                for label, flags in zip(verdicts.labels, labelled.tolist(), strict=True):
                    self.add(catalogue.FLAGS, flags, label, ACTIONS[index])
        for label, scores in verdicts.scores.items():
            self.observe(catalogue.SCORE, scores, label)
        self.add(catalogue.UNREADABLE, int(np.count_nonzero(verdicts.unreadable)))
        work = verdicts.work
        self.add(catalogue.WORDS, work.words)
        self.add(catalogue.UNKNOWN_WORDS, work.unknown_words)
        for step, seconds in work.seconds.items():
            self.add(catalogue.STEP_SECONDS, seconds, step)
        for stage, settled in enumerate(work.settled, start=1):
            self.add(catalogue.SETTLED, settled, str(stage))

    def snapshot(self) -> Snapshot:
        with self._lock:
            return dict(self._series)

    def restore(self, snapshot: Snapshot) -> None:
        with self._lock:
            self._series = snapshot

    def collect(self) -> Iterator[core.Metric]:
        series = sorted(self.snapshot().items())
        for metric in CATALOGUE.values():
            own = [(labels, value) for (name, labels), value in series if name == metric.name]
            yield _family(metric, own)


def merge(snapshots: Iterable[Snapshot]) -> Snapshot:
    """Counts add up across processes. Where two report one gauge, the larger is shown."""
    merged: Snapshot = {}
    for snapshot in snapshots:
        for key, value in snapshot.items():
            combine = operator.add if _accumulates(key[0]) else max
            merged[key] = combine(merged[key], value) if key in merged else value
    return merged


def counts_only(snapshot: Snapshot) -> Snapshot:
    """What stays true of a process that has ended."""
    return {key: value for key, value in snapshot.items() if _accumulates(key[0])}


def _accumulates(name: str) -> bool:
    return CATALOGUE[name].kind in ("counter", "histogram")


def _family(metric: Metric, series: list[tuple[Labels, Any]]) -> core.Metric:
    if metric.kind == "histogram":
        histogram = core.HistogramMetricFamily(metric.name, metric.help, labels=metric.labels)
        edges = [*map(floatToGoString, metric.buckets), "+Inf"]
        for labels, counts in series:
            histogram.add_metric(labels, list(zip(edges, counts[:-1], strict=True)), counts[-1])
        return histogram
    kind = core.CounterMetricFamily if metric.kind == "counter" else core.GaugeMetricFamily
    family = kind(metric.name, metric.help, labels=metric.labels)
    for labels, value in series:
        family.add_metric(labels, value)
    return family
