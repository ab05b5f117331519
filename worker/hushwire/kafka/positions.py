"""Keeps the consumer's positions true to the topic, and to the log, that they were taken in.

The library fetches and commits by a topic's name, and forgets a commit's leader epoch. It would
read on from an old offset in a topic that has been created again, or a log that has been cut.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterable
from typing import Any, NamedTuple, Self
from uuid import UUID

import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import Fetcher

from hushwire.kafka.records import Offsets, Partition
from hushwire.kafka.unpacking import FetchResponse

_FETCH_BY_ID = 13
"""The version of the request from which it names topics by id."""
Epochs = tuple[tuple[int, int], ...]
"""Pairs of a leader epoch and the first offset that was read under it, oldest first."""
_KEPT_EPOCHS = 16


class _Metadata(msgspec.Struct):
    topic_id: str | None
    epochs: Epochs


class Position(NamedTuple):
    """The next offset to read. `topic_id` is None if the broker, or an old commit, gave none."""

    topic_id: str | None
    offset: int
    epochs: Epochs = ()

    @classmethod
    def from_commit(cls, commit: OffsetAndMetadata) -> Self:
        try:
            metadata = msgspec.json.decode(commit.metadata or "", type=_Metadata)
        except msgspec.DecodeError:  # Any tool may set a group's offsets.
            return cls(None, commit.offset)
        return cls(metadata.topic_id, commit.offset, metadata.epochs)

    def as_commit(self) -> OffsetAndMetadata:
        metadata = msgspec.json.encode(_Metadata(self.topic_id, self.epochs)).decode()
        return OffsetAndMetadata(self.offset, metadata, self.epoch)

    @property
    def epoch(self) -> int:
        """The leader epoch of the record before `offset`, or -1."""
        return self.epochs[-1][0] if self.epochs else -1

    def moved(self, offset: int, passed: Iterable[tuple[int, int]] = ()) -> "Position":
        """The position at `offset`, with those of the epochs `passed` that begin before it."""
        epochs: list[tuple[int, int]] = []
        for epoch, first in (*self.epochs, *passed):
            if first < offset and epoch > (epochs[-1][0] if epochs else -1):
                epochs.append((epoch, first))
        return Position(self.topic_id, offset, tuple(epochs[-_KEPT_EPOCHS:]))

    def shared_until(self, epoch: int, end: int) -> int:
        """Where what was read parts from a log whose last epoch in common ends at `end`.

        That log may hold more of the epoch than the one that was read, which had moved on.
        """
        return min([end, *(first for later, first in self.epochs if later > epoch)])


def spelled(topic_id: UUID) -> str:
    """A topic's id as Kafka's own tools print it."""
    return urlsafe_b64encode(topic_id.bytes).decode().rstrip("=")


class Answer(NamedTuple):
    """The library's `CompletedFetch`, and the id of the topic that was asked for."""

    topic_partition: TopicPartition
    fetched_offset: int
    response_version: int
    partition_data: Any
    topic_id: str | None
    metric_aggregator: None = None


class TrackingFetcher(Fetcher):  # type: ignore[misc]
    def __init__(self, consumer: KafkaConsumer) -> None:
        """Replace the consumer's fetcher. Do so before its first poll."""
        super().__init__(consumer._client, consumer._subscription, **consumer.config)
        consumer._fetcher, consumer._refresh_committed_offsets = self, self._find_positions
        self.reached: dict[Partition, Position] = {}
        self.resumed: Offsets = {}
        """Where reading began in a partition, if that is not where it had `reached` before."""
        self.jumps: list[tuple[Partition, int, int]] = []
        self.topic_ids_met: list[tuple[str, str]] = []
        self._coordinator, self._cluster = consumer._coordinator, self._manager.cluster
        self._ids: dict[str, UUID | None] = {}
        self._retired: set[UUID] = set()
        self._expected: dict[Partition, Position] = {}
        """Where reading should go on: the group's commit, and from then on what was reached."""
        self._ends: Offsets = {}

    def topic_id(self, topic: str) -> str | None:
        return spelled(found) if (found := self._ids.get(topic)) else None

    def progress(self) -> dict[Partition, tuple[int | None, int | None]]:
        """For each assigned partition, the next offset to be read and the last stable one.

        The second is None until the broker has accepted a fetch from the first.
        """
        return {
            partition: (self.reached[partition].offset, self._ends[partition])
            if partition in self._ends
            else (position.offset if (position := state.position) else None, None)
            for partition, state in list(self._subscriptions.assignment.items())
        }

    def forget(self, partitions: Iterable[Partition]) -> None:
        """These partitions are about to be read from somewhere else."""
        for partition in partitions:
            self._expected.pop(partition, None)
            self._ends.pop(partition, None)

    def _find_positions(self, timeout_ms: float | None = None) -> None:
        """Start each partition that has no position from its commit, or else from its start."""
        self._follow_topics()
        missing = {
            each
            for each in self._subscriptions.missing_fetch_positions()
            if each.topic in self._ids
        }
        try:
            commits = self._coordinator.fetch_committed_offsets(missing, timeout_ms)
        except errors.KafkaTimeoutError:
            return
        self.forget(missing)
        for partition in filter(self._subscriptions.is_assigned, missing):
            if commit := commits.get(partition):
                position = Position.from_commit(commit)
                self._meet(partition.topic, position.topic_id)
                # Kafka drops a deleted topic's commits, but takes a late one as the new topic's.
                if position.topic_id in (None, self.topic_id(partition.topic) or position.topic_id):
                    self._expected[partition] = position
                    self._subscriptions.seek(partition, commit)
                    continue
            self._subscriptions.request_offset_reset(partition)

    def _follow_topics(self) -> None:
        """Learn each topic's id, and drop the positions in one whose id has changed."""
        assigned = dict(self._subscriptions.assignment)
        with self._cluster._lock:
            topics = {partition.topic for partition in assigned} & self._cluster.topics(False)
            ids = {topic: self._cluster.topic_id(topic) for topic in topics}
        for topic, new in ids.items():
            old = self._ids.get(topic)
            # A broker that is behind may still speak of the old topic.
            if topic in self._ids and (new in (old, None) or new in self._retired):
                continue
            self._ids[topic] = new
            self._meet(topic, self.topic_id(topic))
            if old:
                self._retired.add(old)
                self._restart([partition for partition in assigned if partition.topic == topic])

    def _restart(self, partitions: list[TopicPartition]) -> None:
        self.forget(partitions)
        for partition in partitions:
            state = self._subscriptions.assignment[partition]
            state.reset(self._subscriptions._default_offset_reset_strategy)
            if self._subscriptions.partitions_auto_assigned():
                state.reset_strategy = None  # Another member may have committed in the new topic.

    def _meet(self, topic: str, topic_id: str | None) -> None:
        if topic_id:
            self.topic_ids_met.append((topic, topic_id))

    def _fetchable_partitions(self) -> list[TopicPartition]:
        return [each for each in super()._fetchable_partitions() if each.topic in self._ids]

    def _create_fetch_requests(self) -> dict[int, Any]:
        """Ask by id, so that it is the broker that refuses an old offset in a new topic."""
        ids, requests = dict(self._ids), {}
        for node, (request, offsets) in super()._create_fetch_requests().items():
            for topic in request.topics:
                topic.topic_id = ids.get(topic.topic)
            if all(topic.topic_id for topic in request.topics):
                request._max_version = _FETCH_BY_ID
            requests[node] = request, (offsets, ids)
        return requests

    def _handle_fetch_response(
        self, _node: int, asked: tuple[Offsets, dict[str, UUID | None]], _at: float, response: Any
    ) -> None:
        (offsets, ids), version = asked, response.API_VERSION
        names = {topic_id: name for name, topic_id in ids.items()}
        for topic in response.responses:
            name = names[topic.topic_id] if version >= _FETCH_BY_ID else topic.topic
            topic_id = spelled(found) if (found := ids.get(name)) else None
            for data in topic.partitions:
                partition = TopicPartition(name, data.partition_index)
                self._completed_fetches.append(
                    Answer(partition, offsets[partition], version, data, topic_id)
                )

    def _handle_offset_for_leader_epoch_response(self, response: Any, asked: Any) -> Any:
        """The library goes back to `end_offset`, or to the start if the broker knows of none."""
        for topic in response.topics:
            for end in topic.partitions:
                if expected := self._expected.get((topic.topic, end.partition)):
                    end.end_offset = expected.shared_until(end.leader_epoch, end.end_offset)
        return super()._handle_offset_for_leader_epoch_response(response, asked)

    def _arrive(self, response: FetchResponse) -> Position | None:
        """Where the rest of a response begins, or None if it is not the next to be read."""
        partition, offset = response.topic_partition, response.next_fetch_offset
        state = self._subscriptions.assignment.get(partition)
        if not (state and state.is_fetchable() and state.position.offset == offset):
            return None
        if response.topic_id != self.topic_id(partition.topic):
            return None
        start = Position(response.topic_id, offset)
        if self.reached.get(partition, ())[:2] != start[:2]:
            self.resumed[partition] = offset
        expected, epoch = self._expected.get(partition, start), state.position.leader_epoch
        if expected.offset != offset:
            self.jumps.append((partition, expected.offset, offset))
        surviving = [pair for pair in expected.epochs if pair[0] <= epoch]
        return start.moved(offset, [*surviving, (epoch, offset - 1)])

    def _advance(self, response: FetchResponse, start: Position) -> None:
        partition = response.topic_partition
        position = start.moved(response.next_fetch_offset, response.epochs)
        self.reached[partition] = self._expected[partition] = position
        self._ends[partition] = response.stable_end
        self._subscriptions.assignment[partition].position = OffsetAndMetadata(
            position.offset, "", position.epoch
        )
