"""A candidate that scores a sample of live comments, and is only ever compared with."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from hushwire.arrays import Bytes
from hushwire.policy.rules import Policy
from hushwire.runtime.loading import identity, load
from hushwire.runtime.watch import Watch
from hushwire.scoring.moderator import Moderator
from hushwire.scoring.settings import ModelSettings
from hushwire.scoring.verdicts import ACTIONS, Scores, Verdicts
from hushwire.settings.live import LiveSettings
from hushwire.telemetry import catalogue
from hushwire.telemetry.logs import describe
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

_MOST_COMMENTS = 4096
_MOST_CHARACTERS = 4 << 20
_DUTY = 0.1
"""The share of time that the candidate may work, so that a slow one can't starve the verdicts."""
_PAIRS = list(product(ACTIONS, ACTIONS))


@dataclass(frozen=True)
class _Sample:
    texts: list[str]
    communities: list[str | None] | None
    actions: Bytes
    scores: Scores
    policy: str


class Shadow:
    """`offer` only sets a sample aside. Loading and scoring happen in the thread of `run`."""

    def __init__(
        self, model: ModelSettings, settings: LiveSettings, policy: Policy, metrics: Metrics
    ) -> None:
        self._model, self._metrics = model, metrics
        self._settings, self._policy = settings, policy
        self._candidate: Moderator | None = None
        self._random = np.random.default_rng()
        self._lock = threading.Lock()
        self._waiting: list[_Sample] = []
        self._comments = self._characters = 0
        self._watch = Watch("shadow", self._wanted, self._reload, metrics)

    def configure(self, settings: LiveSettings, policy: Policy) -> None:
        self._settings, self._policy = settings, policy

    def offer(
        self, texts: Sequence[str], communities: Sequence[str | None] | None, verdicts: Verdicts
    ) -> None:
        if self._candidate is None:
            return
        with self._lock:
            count = int(self._random.binomial(len(texts), self._settings.shadow_share))
            room = _MOST_COMMENTS - self._comments if self._characters < _MOST_CHARACTERS else 0
            if kept := min(count, room):
                rows = self._random.choice(len(texts), kept, replace=False).tolist()
                sample = _Sample(
                    [texts[row] for row in rows],
                    None if communities is None else [communities[row] for row in rows],
                    verdicts.actions[rows],
                    Scores(verdicts.scores.labels, verdicts.scores.matrix[rows]),
                    verdicts.policy,
                )
                self._waiting.append(sample)
                self._comments += kept
                self._characters += sum(map(len, sample.texts))
        if count > kept:
            self._metrics.add(catalogue.SHADOW_DROPPED, count - kept)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._watch.poll()
            with self._lock:
                samples, self._waiting = self._waiting, []
                self._comments = self._characters = 0
            start = time.perf_counter()
            for sample in samples:
                if stop.is_set() or not self._compare(sample):
                    self._metrics.add(catalogue.SHADOW_DROPPED, len(sample.texts))
            rest = (time.perf_counter() - start) * (1 / _DUTY - 1)
            stop.wait(max(rest, self._settings.poll_seconds))

    def _compare(self, sample: _Sample) -> bool:
        candidate = self._candidate
        # Under two policies, a disagreement would say nothing about the candidate.
        if candidate is None or candidate.policy.digest != sample.policy:
            return False
        try:
            theirs = candidate.judge(sample.texts, sample.communities)
        except Exception as error:
            log.warning("the shadow failed on a sample", extra={"cause": describe(error)})
            return False
        counts = np.bincount(sample.actions * len(ACTIONS) + theirs.actions, minlength=len(_PAIRS))
        for pair, count in zip(_PAIRS, counts.tolist(), strict=True):
            self._metrics.add(catalogue.SHADOW_COMMENTS, count, *pair)
        for label in set(sample.scores.labels) & set(candidate.labels):
            gaps = np.abs(theirs.scores[label] - sample.scores[label])
            self._metrics.observe(catalogue.SHADOW_GAP, gaps, label)
        return True

    def _wanted(self) -> object:
        bundle = self._settings.shadow_bundle
        return bundle and (identity(bundle), self._policy.digest)

    def _reload(self) -> None:
        # Figures from the last candidate must not pass for the new one's.
        self._candidate = None
        self._metrics.replace(catalogue.SHADOW_MODEL, {})
        if bundle := self._settings.shadow_bundle:
            candidate = load(self._model, bundle, self._policy)
            for pair in _PAIRS:
                self._metrics.add(catalogue.SHADOW_COMMENTS, 0, *pair)
            self._candidate = candidate
            self._metrics.replace(catalogue.SHADOW_MODEL, {(candidate.model,): 1})
            log.info("shadowing", extra={"model": candidate.model})
