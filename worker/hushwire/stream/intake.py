"""The worker's membership of its group, and the batches that it reads."""

import logging
import time
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState

from hushwire.settings import Settings
from hushwire.settings.kafka import KafkaSettings
from hushwire.stream.clients import connect
from hushwire.stream.fetcher import BulkFetcher
from hushwire.stream.kernels import OFFSET
from hushwire.stream.records import Consumed, Run

log = logging.getLogger(__name__)
Offsets = dict[TopicPartition, OffsetAndMetadata]

Ends = dict[TopicPartition, int]

_POLL_MS = 500
_SILENT_SECONDS = 3


def open_consumer(kafka: KafkaSettings, **options: Any) -> tuple[KafkaConsumer, BulkFetcher]:
    """A consumer of committed records that commits nothing by itself."""
    tunable = {
        "fetch_max_bytes": 8 << 20,
        "fetch_max_wait_ms": 400,
        "heartbeat_interval_ms": 1000,
        "max_partition_fetch_bytes": 4 << 20,
        "metadata_max_age_ms": 30_000,
        "retry_backoff_ms": 50,
        "session_timeout_ms": 10_000,
    }
    consumer = connect(
        KafkaConsumer,
        kafka,
        **tunable | kafka.consumer,
        allow_auto_create_topics=False,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        # Every answer then tells where each partition ends, which lag and idleness rest on.
        enable_incremental_fetch_sessions=False,
        isolation_level="read_committed",
        metrics_enabled=False,
        **options,
    )
    return consumer, BulkFetcher(consumer)


class Intake:
    """The group changes hands only inside `poll`. Commit between polls, and none is in flight.

    With `until`, each partition seems to end at the given offset.
    """

    def __init__(self, settings: Settings, until: Ends | None = None) -> None:
        self._until = until
        self._consumer, self._fetcher = open_consumer(
            settings.kafka,
            group_id=settings.kafka.group_id,
            group_instance_id=settings.kafka.instance_id,
            partition_assignment_strategy=[CooperativeStickyAssignor],
        )
        if pattern := settings.input.pattern:
            self._consumer.subscribe(pattern=rf"(?:{pattern.pattern})\Z")
        else:
            self._consumer.subscribe(settings.input.topics)
        self.member = self._consumer.group_metadata()
        self.progress = self._fetcher.progress()
        self._committed: Offsets = {}
        self._in_flight: dict[TopicPartition, int] = {}

    def poll(self, max_records: int, max_bytes: int) -> Consumed | None:
        self._fetcher.max_bytes = max_bytes
        runs = [run for own in self._consumer.poll(_POLL_MS, max_records).values() for run in own]
        # Noted now: after the member is thrown out, the library would offer a blank identity,
        # and the broker accepts a transaction under that without fencing it.
        self.member = self._consumer.group_metadata()
        before, self.progress = self.progress, self._fetcher.progress()
        if before.keys() != self.progress.keys():
            names = [f"{topic}:{number}" for topic, number in sorted(self.progress)]
            log.info("assigned partitions", extra={"partitions": names})
        if runs and not self.in_group:
            raise errors.CommitFailedError("this worker is no longer in its group")
        if self._until is not None:
            runs = self._cut(runs, self._until)
        for run in reversed(runs):
            self._in_flight[TopicPartition(run.topic, run.partition)] = int(run.table[0, OFFSET])
        return Consumed(runs) if runs else None

    def _cut(self, runs: list[Run], until: Ends) -> list[Run]:
        for partition, (at, end) in self.progress.items():
            last = until.get(partition, 0)
            self.progress[partition] = at and min(at, last), end and min(end, last)
        cut = (run.before(until.get((run.topic, run.partition), 0)) for run in runs)
        return [run for run in cut if len(run.table)]

    @property
    def in_group(self) -> bool:
        return self.member.state == MemberState.STABLE and bool(self.member.member_id)

    @property
    def connected(self) -> bool:
        """In the group, with a broker that still answers."""
        silent = time.monotonic() - self._fetcher.answered_at > _SILENT_SECONDS + self._wait
        return self.in_group and not (self.progress and silent)

    @property
    def _wait(self) -> float:
        return float(self._consumer.config["fetch_max_wait_ms"] / 1000)

    def uncommitted(self) -> Offsets:
        """Where the group will stand once all that has been polled is published."""
        if not self.in_group:
            return {}
        offsets = {
            partition: OffsetAndMetadata(at, "", -1)
            for partition, (at, _) in self.progress.items()
            if at is not None
        }
        return {tp: offset for tp, offset in offsets.items() if self._committed.get(tp) != offset}

    def commit(self, offsets: Offsets) -> None:
        self._consumer.commit(offsets)

    def note_committed(self, offsets: Offsets) -> None:
        self._committed |= offsets
        self._in_flight.clear()

    def lag(self) -> dict[TopicPartition, int]:
        """Partitions that the broker has not yet reported on are left out."""
        return {
            partition: max(end - self._in_flight.get(partition, at), 0)
            for partition, (at, end) in self.progress.items()
            if at is not None and end is not None
        }

    def caught_up(self) -> bool:
        lag = self.lag()
        return self.connected and 0 < len(lag) == len(self.progress) and not any(lag.values())

    def take_lost(self) -> list[tuple[TopicPartition, int]]:
        lost, self._fetcher.lost = self._fetcher.lost, []
        return lost

    def close(self) -> None:
        """Leave the group, unless this is a static member."""
        with suppress(errors.KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=1000)
