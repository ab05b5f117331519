"""Consumed records, held as one buffer and a table until a record has to leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from hushwire.arrays import Indices
from hushwire.stream.kernels import END, KEY_START, OFFSET, TIMESTAMP, VALUE_END, VALUE_START
from hushwire.stream.wire import Headers, read_headers


class Envelope(NamedTuple):
    """Everything about a record but its value."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    headers: Headers


class Records(Protocol):
    """A batch of records, each partition's in order."""

    @property
    def values(self) -> list[bytes | None]: ...

    @property
    def timestamps(self) -> Indices: ...

    def envelopes(self, rows: Sequence[int]) -> list[Envelope]: ...


@dataclass(frozen=True)
class Run:
    """Consecutive records of one partition. `table` is what `scan_records` found in `data`."""

    topic: str
    partition: int
    data: bytes
    table: Indices

    @property
    def size(self) -> int:
        return int(self.table[-1, END] - self.table[0, KEY_START])

    def before(self, offset: int) -> "Run":
        return replace(self, table=self.table[self.table[:, OFFSET] < offset])


class Consumed:
    def __init__(self, runs: Sequence[Run]) -> None:
        self.size = sum(run.size for run in runs)
        self._table = np.concatenate([run.table for run in runs])
        self._runs: list[Run] = []
        self.values: list[bytes | None] = []
        for run in runs:
            data = run.data
            bounds = run.table[:, VALUE_START].tolist(), run.table[:, VALUE_END].tolist()
            self.values += [
                data[start:end] if start <= end else None
                for start, end in zip(*bounds, strict=True)
            ]
            self._runs += [run] * len(run.table)

    @property
    def timestamps(self) -> Indices:
        return self._table[:, TIMESTAMP]

    def envelopes(self, rows: Sequence[int]) -> list[Envelope]:
        found = []
        for row, parts in zip(rows, self._table[list(rows)].tolist(), strict=True):
            offset, _, key_start, key_end, value_start, value_end, end = parts
            run = self._runs[row]
            key = run.data[key_start:key_end] if key_start <= key_end else None
            start = value_end if value_start <= value_end else value_start
            headers = read_headers(run.data[start:end]) if end - start > 1 else ()
            found.append(Envelope(run.topic, run.partition, offset, key, headers))
        return found
