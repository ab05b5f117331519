"""The seam in kafka-python's consumer: `poll` gives runs of records, not an object for each.

The library still joins the group, finds offsets, builds requests and handles their errors.
This relies on its private names, which is why it is pinned to one minor version.
"""

import time
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import Fetcher
from kafka.future import Future

from hushwire.stream.fetched import Fetched
from hushwire.stream.records import Run


class BulkFetcher(Fetcher):  # type: ignore[misc]
    PartitionRecords = Fetched
    _next_partition_records: Fetched | None

    def __init__(self, consumer: KafkaConsumer) -> None:
        """Replace the consumer's fetcher. Do so before its first poll."""
        super().__init__(consumer._client, consumer._subscription, **consumer.config)
        consumer._fetcher = self
        self.max_bytes = 1 << 20
        self.answered_at = float("-inf")
        self.lost: list[tuple[TopicPartition, int]] = []
        self._coordinator = consumer._coordinator
        self._generation: object = None
        self._out_of_range: dict[TopicPartition, int] = {}

    def progress(self) -> dict[TopicPartition, tuple[int | None, int | None]]:
        """For each assigned partition, the next offset to be read and the broker's last."""
        return {
            partition: (state.position.offset if state.position else None, state.highwater)
            for partition, state in list(self._subscriptions.assignment.items())
        }

    def fetch_records(
        self, max_records: int, update_offsets: bool = True, timeout_ms: float | None = None
    ) -> tuple[dict[TopicPartition, list[Run]], bool]:
        """Returns the runs, and whether the consumer should pause as there is nothing to await."""
        if not self._positions_hold():
            return {}, False
        if not self._buffered() and not self._net.run(self._await_fetch, timeout_ms):
            return {}, True
        runs = self._take(max_records)
        if runs and not self._buffered() and self._behind():
            self.send_fetches()  # The broker reads the next batch while this one is scored.
        return runs, False

    def _positions_hold(self) -> bool:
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

    def _take(self, max_records: int) -> dict[TopicPartition, list[Run]]:
        runs: dict[TopicPartition, list[Run]] = {}
        max_bytes = self.max_bytes
        while max_records > 0 and max_bytes > 0 and self._buffered():
            fetched = self._next_partition_records
            if not fetched:
                self._next_partition_records = self._open(self._completed_fetches.popleft())
                continue
            partition = fetched.topic_partition
            state = self._subscriptions.assignment.get(partition)
            if not (
                state
                and state.is_fetchable()
                and state.position.offset == fetched.next_fetch_offset
            ):
                self._next_partition_records = None
                continue
            run = fetched.take(max_records, max_bytes)
            if fetched.next_fetch_offset > state.position.offset:
                state.position = OffsetAndMetadata(
                    fetched.next_fetch_offset, "", fetched.leader_epoch
                )
            if run:
                runs.setdefault(partition, []).append(run)
                max_records -= len(run.table)
                max_bytes -= run.size
                # A fetch has a size limit. Without turns, one busy partition would use it all.
                self._subscriptions.move_partition_to_end(partition)
        return runs

    def _open(self, answer: Any) -> Any:
        """The library jumps over deleted records in silence. Note how far."""
        partition, offset = answer.topic_partition, answer.fetched_offset
        fetched = self._parse_fetched_data(answer)
        if answer.partition_data.error_code == errors.OffsetOutOfRangeError.errno:
            self._out_of_range.setdefault(partition, offset)
        elif fetched is not None:
            self.answered_at = time.monotonic()
            if (skipped := offset - self._out_of_range.pop(partition, offset)) > 0:
                self.lost.append((partition, skipped))
        return fetched
