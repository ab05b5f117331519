"""Writing records, one by one or in whole batches. No wait for the broker is endless."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from kafka import KafkaProducer, TopicPartition, errors
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record import MemoryRecordsBuilder

from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.connection import REQUEST_MS, connect
from hushwire.kafka.errors import RequestError, TooLargeError, translated
from hushwire.kafka.reader import GroupReader
from hushwire.kafka.records import Offsets, Partition
from hushwire.settings.kafka import KafkaSettings

_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_TRANSACTION_MS = 10_000


class Writer:
    """Threads may share it. `extra_ms` is added to the time-outs that a write must keep to."""

    def __init__(self, kafka: KafkaSettings, extra_ms: int = 0, **options: Any) -> None:
        request_ms = int(kafka.producer.get("request_timeout_ms", REQUEST_MS))
        timeouts = {
            "delivery_timeout_ms": request_ms + 5000,
            "request_timeout_ms": request_ms,
            "transaction_timeout_ms": _TRANSACTION_MS,
        }
        chosen = timeouts | {"max_block_ms": request_ms} | options | kafka.producer
        if extra_ms:
            chosen |= {name: int(chosen[name]) + extra_ms for name in timeouts}
        chosen["max_request_size"] = kafka.max_batch_bytes
        self._producer = connect(KafkaProducer, kafka, **chosen, acks="all", metrics_enabled=False)
        self._patience = self._producer.config["delivery_timeout_ms"] / 1000 + 1
        # Where batches share a request, the library counts only them, and not the 8 bytes that
        # go with each. That is under an eighth of the smallest batch.
        self._producer._sender.config["max_request_size"] = kafka.max_batch_bytes * 7 // 8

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

    def __init__(
        self, kafka: KafkaSettings, transactional_id: str | None = None, extra_ms: int = 0
    ) -> None:
        super().__init__(
            kafka,
            extra_ms,
            enable_idempotence=True,
            # The first request of a transaction is often told to retry, and waits this long.
            retry_backoff_ms=5 if transactional_id else 50,
            transactional_id=transactional_id,
        )
        self._sender, self._transactions = (
            self._producer._sender,
            self._producer._transaction_manager,
        )
        self._too_large: set[Partition] = set()
        self._sender._can_split = self._note_refusal
        if transactional_id:
            try:
                # This also ends whatever transaction the last producer of this name left open.
                self._producer.init_transactions()
            except errors.KafkaError as error:
                self.close()
                raise RequestError(error) from None

    @translated()
    def send(self, batches: list[RecordBatch]) -> dict[RecordBatch, RequestError]:
        """Return the batches that were not acknowledged, in order. If there are any, close this.

        A partition's next batch is sent only once the one before it has been acknowledged. Given
        them all, the library would let one expire and then deliver the next.
        """
        deadline = time.monotonic() + self._patience
        for topic in {batch.topic for batch in batches}:
            self._producer.partitions_for(topic)
        rounds = _in_rounds(batches)
        while rounds:
            if refused := self._send_round(rounds.pop(0), deadline):
                error = next(iter(refused.values()))
                return refused | {batch: error for later in rounds for batch in later}
        return {}

    @translated()
    def begin_transaction(self) -> None:
        self._producer.begin_transaction()

    @translated()
    def commit_transaction(self, offsets: Offsets, reader: GroupReader) -> None:
        """Commit what was sent, and with it these offsets of the reader's group."""
        commits = reader.as_commits(offsets)
        self._await(self._transactions.send_offsets_to_transaction(commits, reader.member))
        self._await(self._transactions.begin_commit())

    def _send_round(
        self, batches: list[RecordBatch], deadline: float
    ) -> dict[RecordBatch, RequestError]:
        futures = [self._enqueue(batch) for batch in batches]
        self._sender.wakeup()
        refused: dict[RecordBatch, RequestError] = {}
        # The library's `flush` hides failed sends, so ask each one.
        for batch, future in zip(batches, futures, strict=True):
            try:
                future.get(max(deadline - time.monotonic(), 0.001))
            except errors.KafkaError as error:
                if (batch.topic, batch.partition) in self._too_large:
                    raise TooLargeError(batch.topic, len(batch.body)) from None
                refused[batch] = RequestError(error)
        return refused

    def _note_refusal(self, batch: ProducerBatch, error: type[Exception]) -> bool:
        """The library asks whether to split a refused batch. No: its future would cover one half.

        Only here is it clear which batch was too large, as the others then fail with its error.
        """
        if error in _TOO_LARGE:
            self._too_large.add(batch.topic_partition)
        return False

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


def _in_rounds(batches: list[RecordBatch]) -> list[list[RecordBatch]]:
    """Each partition's first batch, then each one's second, and so on."""
    rounds: dict[int, list[RecordBatch]] = defaultdict(list)
    placed: Counter[Partition] = Counter()
    for batch in batches:
        rounds[placed[batch.topic, batch.partition]].append(batch)
        placed[batch.topic, batch.partition] += 1
    return list(rounds.values())
