"""Metrics and log lines that tell the operator what became of each committed batch."""

import logging
import time
from collections import Counter
from collections.abc import Iterable

import numpy as np

from hushwire.kafka.reader import GroupReader
from hushwire.kafka.records import Records
from hushwire.stream.decoding import Decoded, field_names
from hushwire.stream.judging import Judged
from hushwire.telemetry import catalogue
from hushwire.telemetry.logs import Throttle
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

_ENOUGH_RECORDS = 10
_NEARLY_ALL = 0.9


class ProgressReporter:
    """Lag, and each break in the reading of a partition. It outlives a reconnection."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._topic_ids: dict[str, list[str]] = {}

    def report(self, reader: GroupReader) -> None:
        lag = {(topic, str(number)): behind for (topic, number), behind in reader.lag().items()}
        self._metrics.replace(catalogue.LAG, lag)
        self.note_topic_ids(reader.take_topic_ids())
        for (topic, number), left, resumed in reader.take_jumps():
            details = {"topic": topic, "partition": number, "count": abs(resumed - left)}
            if resumed > left:
                self._metrics.add(catalogue.LOST, resumed - left)
                log.error("retention deleted records before they were moderated", extra=details)
            else:
                self._metrics.add(catalogue.REWINDS, 1)
                details |= {"from_offset": left, "to_offset": resumed}
                log.error("a partition's log was truncated; going back", extra=details)

    def note_topic_ids(self, met: Iterable[tuple[str, str]]) -> None:
        for topic, topic_id in met:
            known = self._topic_ids.setdefault(topic, [topic_id])
            if topic_id not in known:
                self._metrics.add(catalogue.RECREATED, 1)
                details = {"topic": topic, "topic_id": topic_id, "former_id": known[-1]}
                log.error("an input topic was recreated; reading it from its start", extra=details)
                known.append(topic_id)


class Reporter:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._scored_any = False
        self._window: Counter[str] = Counter()
        self._throttle = Throttle()

    def count(self, records: Records, decoded: Decoded, judged: Judged) -> None:
        metrics, faults = self._metrics, judged.faults
        for verdicts in judged.verdicts:
            metrics.judged(verdicts)
        metrics.add(catalogue.COMMENTS, len(faults), "dead_letter")
        metrics.add(catalogue.COMMENTS, decoded.skipped, "skipped")
        metrics.add(catalogue.COMMENTS, len(decoded.tombstones), "tombstone")
        for reason, count in Counter(fault.reason for fault in faults.values()).items():
            metrics.add(catalogue.DEAD_LETTERS, count, reason)
        stamps = records.timestamps
        metrics.observe(catalogue.AGE, np.maximum(time.time() - stamps[stamps >= 0] / 1000, 0))

        scored = sum(map(len, judged.verdicts))
        self._scored_any |= scored > 0
        self._window.update(scored=scored, dead=len(faults), skipped=decoded.skipped)
        details: dict[str, object] = {}
        if faults:
            row = next(iter(faults))
            [source] = records.envelopes([row])
            place = f"{source.topic}:{source.partition}@{source.offset}"
            seen = field_names(decoded.documents[row])
            details = {"reason": faults[row].detail, "source": place, "fields_seen": seen}
            self._say(logging.WARNING, "dead letters", {"count": len(faults), **details})
        self._look_for_wrong_settings(decoded, details)

    def _look_for_wrong_settings(self, decoded: Decoded, details: dict[str, object]) -> None:
        dead, comments = self._window["dead"], self._window["dead"] + self._window["scored"]
        if comments >= _ENOUGH_RECORDS:
            if dead >= _NEARLY_ALL * comments:
                message = "nearly every record is a dead letter: check the input settings"
                self._say(logging.ERROR, message, details)
            self._window.clear()
        elif (
            decoded.skipped
            and not self._scored_any
            and self._window["skipped"] >= 10 * _ENOUGH_RECORDS
        ):
            message = "every record so far has been skipped: check input.only"
            self._say(logging.WARNING, message, {"fields_seen": field_names(decoded.documents[0])})

    def _say(self, level: int, message: str, details: dict[str, object]) -> None:
        if self._throttle.allows(message):
            log.log(level, message, extra=details)
