"""JSON Lines. Each line is kept as it was written, so that no number changes on its way out."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from hushwire.errors import HushwireError
from hushwire.files.batch import ColumnBatch, as_json, as_text, filled, to_list
from hushwire.files.lines import LinesReader, join_lines, split_lines
from hushwire.files.source import Source

_SAMPLE_LINES = 1000


class JsonLinesReader:
    """Its columns are the keys of the first lines."""

    def __init__(self, source: Source) -> None:
        self._name = source.name
        self._lines = LinesReader(source)
        self.empty_rows = 0
        self._keys: dict[str, str] = {}
        sample = split_lines(source.peek())[:_SAMPLE_LINES]
        for row, (line, full) in enumerate(zip(to_list(sample), filled(sample), strict=True), 1):
            if full:
                self._keys |= {key.strip(): key for key in _parse(line, self._name, row)}
        self.columns = list(self._keys)

    def __iter__(self) -> Iterator["JsonBatch"]:
        for batch in self._lines:
            yield JsonBatch(batch, self._keys)
        self.empty_rows = self._lines.empty_rows


class JsonBatch:
    def __init__(self, lines: ColumnBatch, keys: dict[str, str]) -> None:
        self.rows = lines.rows
        self.lines = pc.ascii_trim_whitespace(lines.cells_by_column["text"].combine_chunks())
        self._name = lines.name
        self._keys = keys

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, column: str) -> list[str]:
        key = self._keys[column]
        return [_spelled(fields.get(key)) for fields in self._objects]

    def texts(self, column: str) -> list[str]:
        key = self._keys[column]
        if (texts := self._plain_strings(key)) is not None:
            return texts
        for row, fields in zip(self.rows, self._objects, strict=True):
            if isinstance(fields.get(key), dict | list):
                raise HushwireError(
                    f"{self._name}, line {row}: {column!r} holds a list or an object, not text. "
                    "Choose another key with --text-column."
                )
            if key not in fields and any(
                other.strip().lower() == column.lower() for other in fields
            ):
                raise HushwireError(f"{self._name}, line {row} spells the key {key!r} another way.")
        return self.cells(column)

    @property
    def cells_by_column(self) -> pa.Table:
        known = set(self._keys.values())
        for row, fields in zip(self.rows, self._objects, strict=True):
            if late := fields.keys() - known:
                raise HushwireError(
                    f"{self._name}, line {row} brings a new key, {min(late)!r}, too late to "
                    "become a column. Write to a .jsonl file instead."
                )
        # UTF-8 has no form for half of a surrogate pair, so that stays an escape.
        return pa.table(
            {
                column: pa.array(
                    [cell.encode(errors="backslashreplace") for cell in self.cells(column)],
                    pa.string(),
                )
                for column in self._keys
            }
        )

    @cached_property
    def _objects(self) -> list[dict[str, Any]]:
        lines = zip(to_list(self.lines), self.rows.tolist(), strict=True)
        return [_parse(line, self._name, row) for line, row in lines]

    def _plain_strings(self, key: str) -> list[str] | None:
        """The usual case, by Arrow: one object a line, each with well-formed text at `key`."""
        objects = pc.and_(pc.starts_with(self.lines, "{"), pc.ends_with(self.lines, "}"))
        if not pc.all(objects).as_py():
            return None
        block = join_lines(self.lines)
        try:
            column = pyarrow.json.read_json(
                pa.BufferReader(block),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                pyarrow.json.ParseOptions(
                    pa.schema({key: pa.string()}), unexpected_field_behavior="ignore"
                ),
            )[key]
            column.validate(full=True)
        except pa.ArrowInvalid:
            return None
        return (
            to_list(as_text(column)) if len(column) == len(self) and not column.null_count else None
        )


def _parse(line: str, name: str, row: int) -> dict[str, Any]:
    try:
        if isinstance(fields := _DECODER.decode(line), dict):
            return fields
        cause = "it is another kind of value"
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    except (ValueError, RecursionError):
        cause = "it is nested too deeply, or has a number that is too long"
    advice = "JSON Lines has one object on each line; for plain text use --format lines."
    if line.lstrip().startswith("["):
        advice = "If the file is one JSON array, convert it to JSON Lines: jq -c '.[]' FILE"
    raise HushwireError(f"{name}, line {row} is not a JSON object: {cause}. {advice}")


class _Number(float):
    """A decimal that remembers its digits."""

    def __init__(self, digits: str) -> None:
        self.digits = digits


_DECODER = json.JSONDecoder(parse_float=_Number)


def _spelled(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, _Number):
        return cell.digits
    return "" if cell is None else as_json(cell)
