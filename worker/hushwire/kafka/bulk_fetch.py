"""Makes the consumer's `poll` return slices of a buffer, and not an object for each record.

The library still joins the group, finds offsets, builds requests and handles their errors.
This relies on its private names, which is why it is pinned to one minor version.
"""

import time
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, TopicPartition, errors

from hushwire.kafka.brokers import first_of
from hushwire.kafka.positions import Answer, TrackingFetcher
from hushwire.kafka.records import PartitionSlice
from hushwire.kafka.unpacking import FetchResponse

_COMMITS_MS = 2000


class BulkFetcher(TrackingFetcher):
    PartitionRecords = FetchResponse
    _next_partition_records: FetchResponse | None

    def __init__(self, consumer: KafkaConsumer) -> None:
        super().__init__(consumer)
        self.max_bytes = 1 << 20
        self.answered_at = float("-inf")
        self._generation: object = None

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
        if self._coordinator.group_instance_id and not self._coordinator._is_leader:
            self._watch_partitions()
        self._generation = generation
        assigned = list(self._subscriptions.assigned_partitions())
        self._subscriptions.assign_from_subscribed([])
        self._subscriptions.assign_from_subscribed(assigned)
        self._coordinator._offset_fetch_futures.clear()
        self._ends.clear()
        return False

    def _watch_partitions(self) -> None:
        """Notice, as a static member, that the topics' partitions are not those that were assigned.

        That is the leader's duty, but one that has restarted is handed its old assignment and is
        not told that it leads. Every partition that a worker holds has a commit.
        """
        topics = self._coordinator._assignment_snapshot = self._coordinator._metadata_snapshot
        if self._generation is None:
            existing = {TopicPartition(name, n) for name in topics for n in topics[name]}
            with suppress(errors.KafkaTimeoutError):
                commits = self._coordinator.fetch_committed_offsets(existing, _COMMITS_MS)
                if self._subscriptions.assigned_partitions() <= existing <= commits.keys():
                    return
            self._coordinator.request_rejoin()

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
        with suppress(errors.KafkaTimeoutError):
            await self._manager.wait_for(first_of(self._fetch_futures), timeout_ms)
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
            if not (start := self._arrive(response)):
                self._next_partition_records = None
                continue
            part = response.take(max_records, max_bytes)
            self._advance(response, start)
            # One answer can inflate to minutes of work, in which the broker is asked nothing.
            self.answered_at = time.monotonic()
            if part:
                slices.setdefault(partition, []).append(part)
                max_records -= len(part.table)
                max_bytes -= part.size
                # A fetch has a size limit. Rotate, or one busy partition would use it all.
                self._subscriptions.move_partition_to_end(partition)
        return slices

    def _open(self, answer: Answer) -> Any:
        if answer.topic_id != self.topic_id(answer.topic_partition.topic):
            return None
        if (response := self._parse_fetched_data(answer)) is not None:
            data, response.topic_id = answer.partition_data, answer.topic_id
            stable = data.last_stable_offset
            response.stable_end = stable if stable >= 0 else data.high_watermark
        return response
