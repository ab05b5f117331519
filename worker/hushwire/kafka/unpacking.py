"""One partition's part of a fetch response, unpacked in bulk.

This stands in for kafka-python's `Fetcher.PartitionRecords`, which builds two objects a record.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from crc32c import crc32c
from kafka import TopicPartition
from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords

from hushwire.arrays import Indices
from hushwire.kafka import wire
from hushwire.kafka.inflating import PART_BYTES, parts_of
from hushwire.kafka.kernels import COLUMNS, END, KEY_START, OFFSET, scan_records
from hushwire.kafka.records import PartitionSlice

_PREFIX = struct.Struct(">qiib")  # first offset, length, leader epoch, format
_HEADER = struct.Struct(">Ihiqqq6xi")
_CHECKED_FROM, _BODY = 21, 61
_CODEC, _BROKER_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20

# A part of a batch, with a row for `scan_records` in place of its count.
_BatchPart = tuple[tuple[int, int, int, int], bytes | bytearray | memoryview, bool]


class FetchResponse:
    """Yields committed records only. True until it is drained."""

    def __init__(
        self,
        fetch_offset: int,
        partition: TopicPartition,
        records: MemoryRecords,
        aborted_transactions: Sequence[Any] | None = None,
        **_: object,
    ) -> None:
        self.topic_partition = partition
        self.next_fetch_offset = fetch_offset
        self.topic_id: str | None = None
        self.stable_end = -1
        self.epochs: list[tuple[int, int]] = []
        """The leader epoch and the first offset of each batch so far that began a new epoch."""
        self._read_to = fetch_offset
        self._aborted = sorted(
            ((each.first_offset, each.producer_id) for each in aborted_transactions or ()),
            reverse=True,
        )
        self._batches: Iterator[_BatchPart] | None = self._committed(memoryview(records._buffer))
        self._data = b""
        self._abridged: int | None = None
        self._table: Indices = np.empty((0, COLUMNS), np.int64)

    def __bool__(self) -> bool:
        return self._batches is not None or len(self._table) > 0

    def take(self, max_records: int, max_bytes: int) -> PartitionSlice | None:
        """The next records: at least one, if any is left."""
        while self._batches is not None and not len(self._table):
            self._unpack(self._batches)
        table = self._table[:max_records]
        if len(table):
            fitting = table[:, END].searchsorted(table[0, KEY_START] + max_bytes, side="right")
            table = table[: max(fitting, 1)]
        self._table = self._table[len(table) :]
        # Transaction markers and compaction leave offsets with no record. Move past those too.
        self.next_fetch_offset = int(self._table[0, OFFSET]) if len(self._table) else self._read_to
        if not len(table):
            return None
        abridged = bool(table[-1, OFFSET] == self._abridged)
        return PartitionSlice(self.topic_partition, self._data, table, self.topic_id, abridged)

    def _unpack(self, batches: Iterator[_BatchPart]) -> None:
        rows, bodies, size = [], [], 0
        for row, body, abridged in batches:
            rows.append(row)
            bodies.append(body)
            size += len(body)
            if size >= PART_BYTES or abridged:
                break
        else:
            self._batches = None
        if rows:
            self._data = b"".join(bodies)
            table = np.empty((sum(row[0] for row in rows), COLUMNS), np.int64)
            if not scan_records(np.frombuffer(self._data, np.uint8), np.array(rows), table):
                raise CorruptRecordError(f"malformed records in {self.topic_partition}")
            last = int(table[-1, OFFSET])
            self._read_to = max(self._read_to, last + 1)
            self._abridged = last if abridged else None
            # The broker sends whole batches, so the first may begin before the offset asked for.
            self._table = table[table[:, OFFSET].searchsorted(self.next_fetch_offset) :]

    def _committed(self, data: memoryview) -> Iterator[_BatchPart]:
        aborting: set[int] = set()
        end = 0
        while end + _PREFIX.size <= len(data):
            first, length, epoch, version = _PREFIX.unpack_from(data, end)
            start, end = end, end + 12 + length
            if end > len(data):
                return  # The fetch's size limit cut this batch short.
            if version < 2:
                yield from self._legacy(data[start:end])
                continue
            crc, flags, last_delta, base_time, max_time, producer, count = _HEADER.unpack_from(
                data, start + _PREFIX.size
            )
            if crc != crc32c(data[start + _CHECKED_FROM : end]):
                raise CorruptRecordError(f"bad checksum at {first} in {self.topic_partition}")
            if not self.epochs or self.epochs[-1][0] != epoch:
                self.epochs.append((epoch, first))
            while self._aborted and self._aborted[-1][0] <= first + last_delta:
                aborting.add(self._aborted.pop()[1])
            if flags & _CONTROL:
                if count and next(iter(MemoryRecords(data[start:end]).next_batch())).abort:
                    aborting.discard(producer)
            elif count and not (flags & _TRANSACTIONAL and producer in aborting):
                stamp = (max_time, 0) if flags & _BROKER_TIME else (base_time, 1)
                parts = parts_of(data[start + _BODY : end], flags & _CODEC, count)
                for records, body, abridged in parts:
                    yield (records, first, *stamp), body, abridged
            # Only now, or a batch that is opened in parts would be committed after its first.
            self._read_to = first + last_delta + 1

    def _legacy(self, data: memoryview) -> Iterator[_BatchPart]:
        """Formats from before Kafka 0.11 can linger on disk. The library reads those."""
        batch = MemoryRecords(data).next_batch()
        if not batch.validate_crc():
            raise CorruptRecordError(f"bad checksum in {self.topic_partition}")
        for record in batch:
            [(_, body)] = wire.pack([wire.encode((record.key, record.value, ()))], 0)
            yield (1, record.offset, record.timestamp or -1, 0), body, False
