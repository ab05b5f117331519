"""Building record batches for one topic: fitted to its limit, partitioned and packed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hushwire.kafka import wire
from hushwire.kafka.admin import Topic
from hushwire.kafka.errors import UnavailableError
from hushwire.kafka.kernels import hash_keys
from hushwire.kafka.records import Envelope

_BATCH_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class RecordBatch:
    """The body of one record batch, as `wire.pack` makes it, and where it goes."""

    topic: str
    partition: int
    count: int
    body: bytes


class BatchBuilder:
    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self.truncated = 0
        self._room = topic.max_bytes - wire.BATCH_OVERHEAD - wire.RECORD_OVERHEAD
        self._entries: list[tuple[int, bytes | None, int, bytes]] = []

    def offer(self, row: int, source: Envelope, message: wire.Message) -> bool:
        """Take the message for the polled record `row`, unless it is too large for the topic."""
        if message[0] is None and self.topic.compacted:
            # A compacted topic refuses a record with no key.
            key = f"{source.topic}/{source.topic_id or ''}/{source.partition}/{source.offset}"
            message = (key.encode(), *message[1:])
        encoded = wire.encode(message)
        if len(encoded) > self._room:
            return False
        self._entries.append((row, message[0], source.partition, encoded))
        return True

    def shorten(self, row: int, source: Envelope, forms: Iterable[wire.Message]) -> None:
        """Take the first of some ever shorter forms that fits."""
        if not any(self.offer(row, source, form) for form in forms):
            raise UnavailableError(
                f'max.message.bytes of the topic "{self.topic.name}" is too small for any verdict.'
            )
        self.truncated += 1

    def build(self) -> list[RecordBatch]:
        """Keys go where Kafka's own producer sends them. Keyless records keep their order too."""
        if not self._entries:
            return []
        self._entries.sort(key=lambda entry: entry[0])
        keys = [entry[1] or b"" for entry in self._entries]
        hashes = hash_keys(np.frombuffer(b"".join(keys), np.uint8), np.array(list(map(len, keys))))
        by_partition = defaultdict(list)
        for (_, key, origin, encoded), hashed in zip(self._entries, hashes.tolist(), strict=True):
            partition = (origin if key is None else hashed) % self.topic.partitions
            by_partition[partition].append(encoded)
        return [
            RecordBatch(self.topic.name, partition, count, body)
            for partition, records in by_partition.items()
            for count, body in wire.pack(records, min(self.topic.max_bytes, _BATCH_BYTES))
        ]
