"""Makes the consumer's `poll` return slices of a buffer, and not an object for each record.

The library still joins the group, finds offsets, builds requests and handles their errors.
This relies on its private names, which is why it is pinned to one minor version.
"""

import time
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import Fetcher
from kafka.future import Future

from hushwire.kafka.records import Offsets, Partition, PartitionSlice
from hushwire.kafka.unpacking import FetchResponse


class BulkFetcher(Fetcher):  # type: ignore[misc]
    PartitionRecords = FetchResponse
    _next_partition_records: FetchResponse | None

    def __init__(self, consumer: KafkaConsumer) -> None:
        """Replace the consumer's fetcher. Do so before its first poll."""
        super().__init__(consumer._client, consumer._subscription, **consumer.config)
        consumer._fetcher = self
        self.max_bytes = 1 << 20
        self.answered_at = float("-inf")
        self.deleted: list[tuple[Partition, int]] = []
        """How many offsets retention removed before they were read."""
        self.reached: Offsets = {}
        self.resumed: Offsets = {}
        """Where reading began in a partition, if that is not where it had `reached` before."""
        self._coordinator = consumer._coordinator
        self._generation: object = None
        self._out_of_range: dict[TopicPartition, int] = {}

    def progress(self) -> dict[Partition, tuple[int | None, int | None]]:
        """For each assigned partition, the next offset to be read and the broker's last."""
        return {
            partition: (state.position.offset if state.position else None, state.highwater)
            for partition, state in list(self._subscriptions.assignment.items())
        }

    def fetch_records(
        self, max_records: int, update_offsets: bool = True, timeout_ms: float | None = None
    ) -> tuple[dict[TopicPartition, list[PartitionSlice]], bool]:
        """Returns the slices, and whether there is no answer to wait for."""
        if not self._positions_are_current():
            return {}, False
        if not self._buffered() and not self._net.run(self._await_fetch, timeout_ms):
            return {}, True
        slices = self._take(max_records)
        if slices and not self._buffered() and self._behind():
            self.send_fetches()  # The broker reads the next batch while this one is scored.
        return slices, False

    def _positions_are_current(self) -> bool:
        """After any rebalance, read on from the group's commits.

        The library can miss that it was out of the group, and keep a position that another member
        has since passed. Every batch is committed before the next poll, so this repeats nothing.
        """
        if not self._subscriptions.partitions_auto_assigned():
            return True
        generation = self._coordinator.generation_if_stable()
        if generation is None or self._coordinator.rejoining:
            # A join that a change of metadata began is otherwise dropped when a poll times out.
            self._coordinator.request_rejoin()
            return False
        if self._coordinator.group_instance_id and not self._coordinator._heartbeat_enabled:
            # The library's only response to being replaced by a twin is to fall silent.
            raise errors.FencedInstanceIdError
        if generation is self._generation:
            return True
        self._generation = generation
        assigned = list(self._subscriptions.assigned_partitions())
        self._subscriptions.assign_from_subscribed([])
        self._subscriptions.assign_from_subscribed(assigned)
        self._coordinator._offset_fetch_futures.clear()
        self._out_of_range.clear()
        return False

    def _buffered(self) -> bool:
        return bool(self._next_partition_records or self._completed_fetches)

    def _behind(self) -> bool:
        return any((at or 0) < (end or 0) for at, end in self.progress().values())

    async def _await_fetch(self, timeout_ms: float | None) -> bool:
        # On the I/O thread, so that no answer can arrive unnoticed between these lines.
        if self._completed_fetches:
            return True
        await self._send_fetches_async()
        if not self._fetch_futures:
            return False
        answered = Future()
        for fetch in self._fetch_futures:
            fetch.add_both(lambda _: answered.is_done or answered.success(None))
        with suppress(errors.KafkaTimeoutError):
            await self._manager.wait_for(answered, timeout_ms)
        return True

    def _take(self, max_records: int) -> dict[TopicPartition, list[PartitionSlice]]:
        slices: dict[TopicPartition, list[PartitionSlice]] = {}
        max_bytes = self.max_bytes
        while max_records > 0 and max_bytes > 0 and self._buffered():
            response = self._next_partition_records
            if not response:
                self._next_partition_records = self._open(self._completed_fetches.popleft())
                continue
            partition = response.topic_partition
            state = self._subscriptions.assignment.get(partition)
            if not (
                state
                and state.is_fetchable()
                and state.position.offset == response.next_fetch_offset
            ):
                self._next_partition_records = None
                continue
            if self.reached.get(partition) != state.position.offset:
                self.resumed[partition] = state.position.offset
            part = response.take(max_records, max_bytes)
            if response.next_fetch_offset > state.position.offset:
                state.position = OffsetAndMetadata(
                    response.next_fetch_offset, "", response.leader_epoch
                )
            self.reached[partition] = state.position.offset
            if part:
                slices.setdefault(partition, []).append(part)
                max_records -= len(part.table)
                max_bytes -= part.size
                # A fetch has a size limit. Rotate, or one busy partition would use it all.
                self._subscriptions.move_partition_to_end(partition)
        return slices

    def _open(self, answer: Any) -> Any:
        """Parse an answer, and count the deleted records that the library skips in silence."""
        partition, offset = answer.topic_partition, answer.fetched_offset
        response = self._parse_fetched_data(answer)
        if answer.partition_data.error_code == errors.OffsetOutOfRangeError.errno:
            self._out_of_range.setdefault(partition, offset)
        elif response is not None:
            self.answered_at = time.monotonic()
            if (skipped := offset - self._out_of_range.pop(partition, offset)) > 0:
                self.deleted.append((partition, skipped))
        return response
