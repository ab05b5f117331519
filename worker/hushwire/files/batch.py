"""Some rows of a table, held by column."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushwire.arrays import Bools, Indices
from hushwire.errors import HushwireError

_MOST_ROWS = 8192


class Batch(Protocol):
    @property
    def rows(self) -> Indices:
        """Each row's number as a spreadsheet or an editor shows it."""

    @property
    def cells_by_column(self) -> pa.Table:
        """Every cell, under the table's column names."""

    def __len__(self) -> int: ...

    def cells(self, column: str) -> list[str]:
        """A column spelled as text, with "" for a null."""

    def texts(self, column: str) -> list[str]:
        """Like `cells`, but refuses lists and objects, which are no comments."""


class Reader(Protocol):
    """One format. It knows its columns once it is made, and can be iterated once."""

    columns: list[str]
    empty_rows: int

    def __iter__(self) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class ColumnBatch:
    name: str
    rows: Indices
    cells_by_column: pa.Table

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, column: str) -> list[str]:
        try:
            return to_list(as_text(self.cells_by_column[column]))
        except pa.ArrowInvalid:
            raise HushwireError(f"{self.name}: column {column!r} is not UTF-8 text.") from None

    def texts(self, column: str) -> list[str]:
        if pa.types.is_nested(kind := self.cells_by_column[column].type):
            raise HushwireError(
                f"{self.name}: column {column!r} holds {kind}, not text. "
                "Choose another with --text-column."
            )
        return self.cells(column)

    def pieces(self) -> Iterator["ColumnBatch"]:
        """A block of very short rows holds so many that their verdicts would fill memory."""
        for first in range(0, len(self), _MOST_ROWS):
            rows = slice(first, first + _MOST_ROWS)
            yield ColumnBatch(self.name, self.rows[rows], self.cells_by_column[rows])

    def without_empty_rows(self) -> "ColumnBatch":
        keep = np.zeros(len(self), np.bool_)
        for column in self.cells_by_column.columns:
            keep |= filled(column)
            if keep.all():
                return self
        return ColumnBatch(self.name, self.rows[keep], self.cells_by_column.filter(keep))


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def filled(column: pa.Array) -> Bools:
    """Which cells hold more than white space."""
    if not is_text(column.type):
        return cast(Bools, column.is_valid().to_numpy(zero_copy_only=False))
    # Testing only the first character settles nearly every cell.
    doubtful = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(column, 0, 1))
    found = _lengths(doubtful) > 0
    if not found.all():
        found[~found] = _lengths(pc.utf8_trim_whitespace(column.filter(~found))) > 0
    return found


def _lengths(column: pa.Array) -> Indices:
    return cast(Indices, pc.binary_length(column).fill_null(0).to_numpy())


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.array(["" if cell is None else as_json(cell) for cell in column.to_pylist()])
    if isinstance(column.type, pa.BaseExtensionType):
        return pa.array(["" if cell is None else str(cell) for cell in column.to_pylist()])
    return column.cast(pa.string()).fill_null("")


def as_json(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str)


def to_list(column: pa.Array) -> list[str]:
    return cast(list[str], column.to_numpy(zero_copy_only=False).tolist())
