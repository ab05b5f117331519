"""Writing records, one by one or in whole batches. No wait for the broker is endless."""

import time
from collections.abc import Iterable
from typing import Any

from kafka import KafkaProducer, TopicPartition, errors
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record import MemoryRecordsBuilder

from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.connection import REQUEST_MS, connect
from hushwire.kafka.errors import RequestError, TooLargeError, translated
from hushwire.kafka.reader import GroupReader, as_commits
from hushwire.kafka.records import Offsets
from hushwire.settings.kafka import KafkaSettings

_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)


class Writer:
    """Threads may share it."""

    def __init__(self, kafka: KafkaSettings, **options: Any) -> None:
        request_ms = int(kafka.producer.get("request_timeout_ms", REQUEST_MS))
        timeouts = {"delivery_timeout_ms": request_ms + 5000, "max_block_ms": request_ms}
        chosen = timeouts | options | kafka.producer
        self._producer = connect(KafkaProducer, kafka, **chosen, acks="all", metrics_enabled=False)
        self._patience = self._producer.config["delivery_timeout_ms"] / 1000 + 1

    @translated()
    def write(self, topic: str, records: Iterable[tuple[bytes | None, bytes]]) -> None:
        """Send pairs of a key and a value. Returns once the broker has acknowledged them."""
        size = 0
        try:
            sends = []
            for key, value in records:
                size = max(size, len(value))
                sends.append(self._producer.send(topic, value, key))
            for send in sends:
                send.get(self._patience)
        except _TOO_LARGE:
            raise TooLargeError(topic, size) from None

    def close(self) -> None:
        """Stop at once. The library's `close` would first flush, and raises if that times out."""
        self._producer._unregister_cleanup()
        self._producer._closed = True
        self._producer._sender.force_close()


class BatchWriter(Writer):
    """Hands whole batches to the library, whose `send` costs more than scoring a comment does.

    The library still numbers the batches, retries them and runs transactions.
    """

    def __init__(self, kafka: KafkaSettings, transactional_id: str | None = None) -> None:
        super().__init__(
            kafka,
            allow_auto_create_topics=False,
            enable_idempotence=True,
            max_request_size=8 << 20,
            # The first request of a transaction is often told to retry, and waits this long.
            retry_backoff_ms=5 if transactional_id else 50,
            transaction_timeout_ms=10_000,
            transactional_id=transactional_id,
        )
        self._sender, self._transactions = (
            self._producer._sender,
            self._producer._transaction_manager,
        )
        # A batch has one future. If it were split, that would report on its first half alone.
        self._sender._can_split = lambda *_: False
        if transactional_id:
            try:
                # This also ends whatever transaction the last producer of this name left open.
                self._producer.init_transactions()
            except errors.KafkaError as error:
                self.close()
                raise RequestError(error) from None

    @translated()
    def send(self, batches: list[RecordBatch]) -> dict[RecordBatch, RequestError]:
        """Wait for the broker's answer to each batch, and return those that it refused."""
        deadline = time.monotonic() + self._patience
        for topic in {batch.topic for batch in batches}:
            self._producer.partitions_for(topic)
        futures = [self._enqueue(batch) for batch in batches]
        self._sender.wakeup()
        refused: dict[RecordBatch, RequestError] = {}
        # The library's `flush` hides failed sends, so ask each one.
        for batch, future in zip(batches, futures, strict=True):
            try:
                future.get(max(deadline - time.monotonic(), 0.001))
            except errors.KafkaError as error:
                # Later batches fail with the first one's error, whatever their own size.
                if isinstance(error, _TOO_LARGE) and not refused:
                    raise TooLargeError(batch.topic, len(batch.body)) from None
                refused[batch] = RequestError(error)
        return refused

    @translated()
    def begin_transaction(self) -> None:
        self._producer.begin_transaction()

    @translated()
    def commit_transaction(self, offsets: Offsets, reader: GroupReader) -> None:
        """Commit what was sent, and with it these offsets of the reader's group."""
        self._await(
            self._transactions.send_offsets_to_transaction(as_commits(offsets), reader.member)
        )
        self._await(self._transactions.begin_commit())

    def _await(self, request: Any) -> None:
        self._sender.wakeup()
        if not request.wait(self._producer.config["max_block_ms"]):
            raise errors.KafkaTimeoutError("the transaction's coordinator did not answer")

    def _enqueue(self, batch: RecordBatch) -> FutureRecordMetadata:
        partition, now = TopicPartition(batch.topic, batch.partition), int(time.time() * 1000)
        records = MemoryRecordsBuilder(2, self._producer.config["compression_attrs"], batch_size=0)
        records.skip(batch.count)
        builder = records._builder
        builder._buffer += batch.body
        builder._num_records, builder._last_offset = batch.count, batch.count - 1
        builder._first_timestamp = builder._max_timestamp = now
        queued, accumulator = ProducerBatch(partition, records), self._producer._accumulator
        future = FutureRecordMetadata(queued.produce_future, 0, now, None, -1, -1, -1)
        if self._transactions.is_transactional():
            self._transactions.maybe_add_partition_to_transaction(partition)
        with accumulator._tp_lock(partition):
            accumulator._batches[partition].append(queued)
            accumulator._incomplete.add(queued)
        return future
