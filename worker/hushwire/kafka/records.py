"""Polled records, kept as a buffer and a table of positions in it, not as an object each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hushwire.arrays import Indices
from hushwire.kafka.kernels import END, KEY_START, OFFSET, TIMESTAMP, VALUE_END, VALUE_START
from hushwire.kafka.wire import Headers, read_headers

Partition = tuple[str, int]
"""A topic's name, and the number of one of its partitions."""
Offsets = dict[Partition, int]
LARGE_BYTES = 4 << 20
# Each header becomes an object, and compression lets a small record hold millions.
_HEADERS_BYTES = 1 << 20


class Excerpt(bytes):
    """Stands for the value of a record that was too large to hold, and begins as that did."""


class Envelope(NamedTuple):
    """Everything about a record but its value."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    headers: Headers
    topic_id: str | None = None


@dataclass(frozen=True)
class PartitionSlice:
    """Consecutive records of one partition. `table` is what `scan_records` found in `data`."""

    partition: Partition
    data: bytes
    table: Indices
    topic_id: str | None
    abridged: bool
    """Only an excerpt of the last record was kept."""

    @property
    def size(self) -> int:
        return int(self.table[-1, END] - self.table[0, KEY_START])

    def before(self, offset: int) -> "PartitionSlice":
        kept = self.table[:, OFFSET] < offset
        return replace(self, table=self.table[kept], abridged=self.abridged and bool(kept[-1]))


class Records:
    """One poll's records, each partition's in order. Keys and headers are unpacked on demand."""

    def __init__(self, slices: Sequence[PartitionSlice]) -> None:
        self.size = sum(part.size for part in slices)
        self._table = np.concatenate([part.table for part in slices])
        self.timestamps: Indices = self._table[:, TIMESTAMP]
        sizes = self._table[:, VALUE_END] - self._table[:, VALUE_START]
        self.any_large = bool(sizes.max() > LARGE_BYTES) or any(part.abridged for part in slices)
        """Whether some value is over LARGE_BYTES, or is an Excerpt."""
        self._slices: list[PartitionSlice] = []
        self.values: list[bytes | None] = []
        for part in slices:
            data = part.data
            bounds = part.table[:, VALUE_START].tolist(), part.table[:, VALUE_END].tolist()
            self.values += [
                data[start:end] if start <= end else None
                for start, end in zip(*bounds, strict=True)
            ]
            if part.abridged:
                self.values[-1] = Excerpt(self.values[-1] or b"")
            self._slices += [part] * len(part.table)

    def __iter__(self) -> Iterator[tuple[Envelope, bytes | None]]:
        return zip(self.envelopes(range(len(self.values))), self.values, strict=True)

    def envelopes(self, rows: Sequence[int]) -> list[Envelope]:
        found = []
        for row, parts in zip(rows, self._table[list(rows)].tolist(), strict=True):
            offset, _, key_start, key_end, value_start, value_end, end = parts
            part = self._slices[row]
            key = part.data[key_start:key_end] if key_start <= key_end else None
            start = value_end if value_start <= value_end else value_start
            headers = (
                read_headers(part.data[start:end]) if 1 < end - start <= _HEADERS_BYTES else ()
            )
            found.append(Envelope(*part.partition, offset, key, headers, part.topic_id))
        return found
