"""Batches of a table's rows, and what the readers of all formats share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushwire.arrays import Bools, Indices
from hushwire.errors import HushwireError
from hushwire.files.input import InputFile

_MOST_ROWS = 8192  # A block of very short rows holds so many that their verdicts would fill memory.
as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


@dataclass
class RowBatch:
    file_name: str
    rows: Indices
    """Each row's number as a spreadsheet or an editor shows it."""
    content: pa.Table

    def as_table(self) -> pa.Table:
        """Every cell, under the table's column names."""
        return self.content

    def cells(self, column: str) -> list[str]:
        """A column spelled as text, with "" for a null."""
        try:
            return to_list(as_text(self.content[column]))
        except pa.ArrowInvalid:
            raise HushwireError(f"{self.file_name}: column {column!r} is not UTF-8 text.") from None

    def texts(self, column: str) -> list[str]:
        """Like `cells`, but refuses lists and objects, which are not comments."""
        if pa.types.is_nested(kind := self.content[column].type):
            raise HushwireError(
                f"{self.file_name}: column {column!r} holds {kind}, not text. "
                "Choose another with --text-column."
            )
        return self.cells(column)


class TableReader(ABC):
    """One format. It knows its columns once it is made, and can be iterated once."""

    def __init__(self, file: InputFile, columns: list[str]) -> None:
        self.file, self.columns = file, columns
        self.next_row, self.empty_rows = 1, 0

    @abstractmethod
    def parse(self) -> Iterator[pa.Table]:
        """The file's rows, empty ones included, a block at a time."""

    def __iter__(self) -> Iterator[RowBatch]:
        for content in self.parse():
            keep = filled_rows(content)
            rows = self.next_row + np.flatnonzero(keep)
            self.next_row += len(keep)
            self.empty_rows += len(keep) - len(rows)
            if not keep.all():
                content = content.filter(keep)
            for first in range(0, len(rows), _MOST_ROWS):
                part = slice(first, first + _MOST_ROWS)
                yield RowBatch(self.file.name, rows[part], content[part])


def filled_rows(content: pa.Table) -> Bools:
    """Which rows hold more than nulls and white space."""
    found = np.zeros(len(content), np.bool_)
    for column in content.columns:
        filled = column.is_valid()
        if is_text(column):
            filled = pc.and_not(pc.not_equal(column, ""), pc.utf8_is_space(column))
        found |= filled.fill_null(False).to_numpy()
        if found.all():
            break
    return found


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        spell = as_json if pa.types.is_nested(column.type) else str
        return pa.array(["" if cell is None else spell(cell) for cell in column.to_pylist()])
    return column.cast(pa.string()).fill_null("")


def to_list(column: pa.Array) -> list[str]:
    return cast(list[str], column.to_numpy(zero_copy_only=False).tolist())
