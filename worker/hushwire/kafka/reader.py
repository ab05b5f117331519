"""Reading committed records: from chosen offsets, or as a member of a consumer group."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState

from hushwire.kafka.bulk_fetch import BulkFetcher
from hushwire.kafka.connection import connect
from hushwire.kafka.errors import RequestError, translated
from hushwire.kafka.kernels import OFFSET
from hushwire.kafka.positions import Position
from hushwire.kafka.records import Offsets, Partition, PartitionSlice, Records
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.stream import InputSettings

log = logging.getLogger(__name__)

_SILENT_SECONDS = 3
# A transaction that has committed still looks open for a moment.
_OPEN_TRANSACTION_SECONDS = 1
_TUNABLE = {
    "fetch_max_bytes": 8 << 20,
    "fetch_max_wait_ms": 400,
    "heartbeat_interval_ms": 1000,
    "max_partition_fetch_bytes": 4 << 20,
    "metadata_max_age_ms": 30_000,
    "retry_backoff_ms": 50,
    "session_timeout_ms": 10_000,
}


class Reader:
    """Reads partitions from the offsets that it is given, and commits nothing."""

    def __init__(self, kafka: KafkaSettings, **options: Any) -> None:
        self._consumer = connect(
            KafkaConsumer,
            kafka,
            **_TUNABLE | kafka.consumer,
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            # Every answer then tells where each partition ends, which lag and idleness rest on.
            enable_incremental_fetch_sessions=False,
            isolation_level="read_committed",
            metrics_enabled=False,
            **options,
        )
        self._fetcher = BulkFetcher(self._consumer)
        self._until: Offsets | None = None
        self._progress = self._fetcher.progress()
        self._polled_from: Offsets = {}

    @translated()
    def seek(self, starts: Offsets) -> None:
        """Read these partitions, and no others, from these offsets."""
        self._consumer.assign([TopicPartition(*partition) for partition in starts])
        self._fetcher.forget(starts)
        for partition, start in starts.items():
            self._consumer.seek(TopicPartition(*partition), start)
        self._progress = self._fetcher.progress()

    @translated()
    def poll(
        self, max_records: int = 5000, max_bytes: int = 1 << 20, wait_ms: int = 500
    ) -> Records | None:
        self._fetcher.max_bytes = max_bytes
        slices = list(chain.from_iterable(self._consumer.poll(wait_ms, max_records).values()))
        self._progress = self._fetcher.progress()
        if self._until is not None:
            slices = self._cut(slices, self._until)
        self._polled_from = {part.partition: int(part.table[0, OFFSET]) for part in slices[::-1]}
        return Records(slices) if slices else None

    def read(
        self, starts: Offsets, ends: Offsets | None, patience: float = 30
    ) -> Iterator[Records]:
        """The records up to `ends`, or for ever. Raises after `patience` seconds with none.

        A partition ends sooner where a transaction that stays open hides the rest.
        """
        self._until = ends
        self.seek(starts)
        heard = time.monotonic()
        while ends is None or not self.has_reached(ends):
            if records := self.poll():
                yield records
                heard = time.monotonic()
            elif ends and self._drained() and time.monotonic() - heard > _OPEN_TRANSACTION_SECONDS:
                return
            elif time.monotonic() - heard > patience:
                raise RequestError(errors.KafkaTimeoutError("the broker stopped answering"))

    def has_reached(self, ends: Offsets) -> bool:
        return all((at or 0) >= ends[partition] for partition, (at, _) in self._progress.items())

    def close(self) -> None:
        """A member of a group leaves it, unless it is a static member."""
        with suppress(errors.KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=1000)

    def _drained(self) -> bool:
        """Whether all that is stable has been read, short of the end that was asked for."""
        until = self._until or {}
        return all(
            (at or 0) >= (until[partition] if end is None else end)
            for partition, (at, end) in self._progress.items()
        )

    def _cut(self, slices: list[PartitionSlice], until: Offsets) -> list[PartitionSlice]:
        for partition, (at, end) in self._progress.items():
            last = until.get(partition, 0)
            self._progress[partition] = at and min(at, last), end and min(end, last)
        cut = (part.before(until.get(part.partition, 0)) for part in slices)
        return [part for part in cut if len(part.table)]


class GroupReader(Reader):
    """Partitions move only inside `poll`, so commit each batch before the next poll.

    With `until`, each partition seems to end at the given offset.
    """

    def __init__(
        self, kafka: KafkaSettings, source: InputSettings, until: Offsets | None = None
    ) -> None:
        super().__init__(
            kafka,
            group_id=kafka.group_id,
            group_instance_id=kafka.instance_id,
            partition_assignment_strategy=[CooperativeStickyAssignor],
        )
        if source.pattern:
            self._consumer.subscribe(pattern=rf"(?:{source.pattern.pattern})\Z")
        else:
            self._consumer.subscribe(source.topics)
        self.member = self._consumer.group_metadata()
        self.held: set[Partition] = set()
        self._until = until
        self._committed: dict[Partition, Position] = {}

    def poll(
        self, max_records: int = 5000, max_bytes: int = 1 << 20, wait_ms: int = 500
    ) -> Records | None:
        before = self._progress.keys()
        records = super().poll(max_records, max_bytes, wait_ms)
        # Noted now: after the member is thrown out, the library would offer a blank identity,
        # and the broker accepts a transaction under that without fencing it.
        self.member = self._consumer.group_metadata()
        if before != self._progress.keys():
            names = [f"{topic}:{number}" for topic, number in sorted(self._progress)]
            log.info("assigned partitions", extra={"partitions": names})
        if records and not self.in_group:
            raise RequestError(errors.CommitFailedError("this worker is no longer in its group"))
        return records

    def take_over(self, member_id: str) -> None:
        """Before the first poll: join in the place of an earlier reader of this worker.

        If that one could not leave, the group would otherwise wait for its session to run out.
        """
        if not self.member.group_instance_id:
            self._consumer._coordinator.reset_generation(member_id)
            self.member = self._consumer.group_metadata()

    def take_changes(self) -> tuple[set[Partition], Offsets]:
        """The partitions lost since the last call, and those gained, with where each resumes.

        One that another member has read from in the meantime is in both.
        """
        gained, self._fetcher.resumed = self._fetcher.resumed, {}
        lost = self.held - (self._progress.keys() - gained.keys())
        for partition in lost - gained.keys():
            del self._fetcher.reached[partition]
        self.held = (self.held - lost) | gained.keys()
        return lost, gained

    def take_jumps(self) -> list[tuple[Partition, int, int]]:
        """From which offset to which a partition's reading has had to move since the last call.

        It moves forward when retention has deleted records, and back when the log is truncated.
        """
        jumps, self._fetcher.jumps = self._fetcher.jumps, []
        return jumps

    def take_topic_ids(self) -> list[tuple[str, str]]:
        """Each topic and id that was met since the last call, in a commit or at the broker."""
        met, self._fetcher.topic_ids_met = self._fetcher.topic_ids_met, []
        return met

    @property
    def in_group(self) -> bool:
        return self.member.state == MemberState.STABLE and bool(self.member.member_id)

    @property
    def connected(self) -> bool:
        """In the group, with a broker that still answers."""
        patience = _SILENT_SECONDS + self._consumer.config["fetch_max_wait_ms"] / 1000
        silent = time.monotonic() - self._fetcher.answered_at > patience
        return self.in_group and not (self._progress and silent)

    def uncommitted(self) -> Offsets:
        """Where the group will stand once all that has been polled is published."""
        return {
            partition: at
            for partition, (at, end) in self._progress.items()
            if self.in_group and at is not None and end is not None
            if self._position(partition, at) != self._committed.get(partition)
        }

    def as_commits(self, offsets: Offsets) -> dict[TopicPartition, OffsetAndMetadata]:
        """Offsets in the form in which the library commits them."""
        return {
            TopicPartition(*partition): self._position(partition, at).as_commit()
            for partition, at in offsets.items()
        }

    @translated()
    def commit(self, offsets: Offsets) -> None:
        self._consumer.commit(self.as_commits(offsets))

    def note_committed(self, offsets: Offsets) -> None:
        self._committed |= {key: self._position(key, at) for key, at in offsets.items()}
        self._polled_from = {}
        # On a slow link, working through one fetch can take longer than a broker may be silent.
        self._fetcher.answered_at = time.monotonic()

    def lag(self) -> dict[Partition, int]:
        """To the last stable offset. A partition not yet reported on is left out."""
        return {
            partition: max(end - self._polled_from.get(partition, at), 0)
            for partition, (at, end) in self._progress.items()
            if at is not None and end is not None
        }

    def caught_up(self) -> bool:
        lag = self.lag()
        return self.connected and 0 < len(lag) == len(self._progress) and not any(lag.values())

    def _position(self, partition: Partition, offset: int) -> Position:
        return self._fetcher.reached[partition].moved(offset)
