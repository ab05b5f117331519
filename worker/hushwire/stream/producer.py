"""The seam in kafka-python's producer: it is handed whole batches, and no wait is endless.

The library still numbers batches, retries them and runs transactions. Its own `send` costs more
than scoring a comment does, and refuses a header with a null value.
"""

import time
from dataclasses import dataclass
from typing import Any

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record import MemoryRecordsBuilder


@dataclass(frozen=True)
class Parcel:
    """The body of one record batch, as `wire.pack` makes it, and where it goes."""

    partition: TopicPartition
    count: int
    body: bytes


class BulkProducer(KafkaProducer):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # A parcel has one future. If it were split, that would vouch for its first half alone.
        self._sender._can_split = lambda *_: False

    def send_parcels(self, parcels: list[Parcel]) -> list[FutureRecordMetadata]:
        for topic in {parcel.partition.topic for parcel in parcels}:
            self.partitions_for(topic)
        futures = [self._enqueue(parcel) for parcel in parcels]
        self._sender.wakeup()
        return futures

    def _enqueue(self, parcel: Parcel) -> FutureRecordMetadata:
        now = int(time.time() * 1000)
        records = MemoryRecordsBuilder(2, self.config["compression_attrs"], batch_size=0)
        records.skip(parcel.count)
        builder = records._builder
        builder._buffer += parcel.body
        builder._num_records, builder._last_offset = parcel.count, parcel.count - 1
        builder._first_timestamp = builder._max_timestamp = now
        batch = ProducerBatch(parcel.partition, records)
        future = FutureRecordMetadata(batch.produce_future, 0, now, None, -1, -1, -1)
        if self._transaction_manager.is_transactional():
            self._transaction_manager.maybe_add_partition_to_transaction(parcel.partition)
        with self._accumulator._tp_lock(parcel.partition):
            self._accumulator._batches[parcel.partition].append(batch)
            self._accumulator._incomplete.add(batch)
        return future

    def commit_with(self, offsets: dict[TopicPartition, OffsetAndMetadata], member: Any) -> None:
        """Commit the open transaction, and the offsets with it."""
        self._await(self._transaction_manager.send_offsets_to_transaction(offsets, member))
        self._await(self._transaction_manager.begin_commit())

    def _await(self, request: Any) -> None:
        self._sender.wakeup()
        if not request.wait(self.config["max_block_ms"]):
            raise errors.KafkaTimeoutError("the transaction's coordinator did not answer")

    def abandon(self) -> None:
        """Stop at once. `close` would first flush, and raises if that times out."""
        self._unregister_cleanup()
        self._closed = True
        self._sender.force_close()
