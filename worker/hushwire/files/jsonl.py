"""JSON Lines. Each line is kept as it was written, so that no number changes on its way out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from hushwire.errors import HushwireError
from hushwire.files.input import InputFile
from hushwire.files.lines import LinesReader, split_lines
from hushwire.files.rows import RowBatch, to_list

_SAMPLE_LINES = 1000
_decode = msgspec.json.Decoder(dict[str, Any], float_hook=msgspec.Raw).decode  # 1.10 stays 1.10.
_STRING_OR_NON_FINITE = re.compile(r'("[^"\\]*+(?:\\.[^"\\]*+)*"?)|NaN|-?Infinity')
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\u(d[89a-f]..)", re.IGNORECASE)
_PRIVATE = 0x100000
_HALVES = {_PRIVATE + half: half for half in range(0xD800, 0xE000)}


class JsonLinesReader(LinesReader):
    """Its columns are the keys of the first lines."""

    def __init__(self, file: InputFile) -> None:
        self._keys: dict[str, str] = {}
        for row, line in enumerate(to_list(split_lines(file.sample)[:_SAMPLE_LINES]), 1):
            if line.strip():
                self._keys |= {key.strip(): key for key in _parse(line, file.name, row)}
        super().__init__(file, list(self._keys))

    def __iter__(self) -> Iterator[RowBatch]:
        return (JsonBatch(lines, self._keys) for lines in super().__iter__())


class JsonBatch(RowBatch):
    def __init__(self, lines: RowBatch, keys: dict[str, str]) -> None:
        super().__init__(lines.file_name, lines.rows, lines.content)
        self.lines = pc.ascii_trim_whitespace(lines.content["text"].combine_chunks())
        self._keys = keys

    def cells(self, column: str) -> list[str]:
        return [_spelled(fields.get(self._keys[column])) for _, fields in self._objects()]

    def texts(self, column: str) -> list[str]:
        key = self._keys[column]
        with suppress(ValueError, RecursionError):  # Usually every line has a string there.
            only_text: Any = msgspec.defstruct("Line", [("text", str)], rename={"text": key})
            decode = msgspec.json.Decoder(only_text).decode
            return [decode(line).text for line in to_list(self.lines.cast(pa.binary()))]
        texts = []
        for row, fields in self._objects():
            if isinstance(text := fields.get(key), dict | list):
                raise HushwireError(
                    f"{self.file_name}, line {row}: {column!r} holds a list or an object, not "
                    "text. Choose another key with --text-column."
                )
            if key not in fields and column.lower() in (other.strip().lower() for other in fields):
                raise HushwireError(
                    f"{self.file_name}, line {row} spells the key {key!r} another way."
                )
            texts.append(_spelled(text))
        return texts

    def as_table(self) -> pa.Table:
        columns: dict[str, list[bytes]] = {key: [] for key in self._keys.values()}
        for row, fields in self._objects():
            if late := fields.keys() - columns.keys():
                raise HushwireError(
                    f"{self.file_name}, line {row} brings a new key, {min(late)!r}, too late to "
                    "become a column. Write to a .jsonl file instead."
                )
            for key, cells in columns.items():
                # UTF-8 has no form for half of a surrogate pair, so that stays an escape.
                cells.append(_spelled(fields.get(key)).encode(errors="backslashreplace"))
        return pa.table([pa.array(c, pa.string()) for c in columns.values()], list(self._keys))

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for row, line in zip(self.rows.tolist(), to_list(self.lines), strict=True):
            yield row, _parse(line, self.file_name, row)


def _parse(line: str, name: str, row: int) -> dict[str, Any]:
    try:
        with suppress(msgspec.DecodeError):
            return _decode(line)
        return _decode_leniently(line)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
    advice = "JSON Lines has one object on each line; for plain text use --format lines."
    if line.lstrip().startswith("["):
        advice = "If the file is one JSON array, convert it to JSON Lines: jq -c '.[]' FILE"
    raise HushwireError(f"{name}, line {row} is not a JSON object: {cause}. {advice}")


def _spelled(cell: object) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return msgspec.json.format(msgspec.json.encode(cell), indent=0).decode().translate(_HALVES)


def quote_non_finite(text: str) -> str:
    """JSON has no NaN or Infinity, though Python writes them. They become strings."""
    return _STRING_OR_NON_FINITE.sub(lambda found: found[1] or f'"{found[0]}"', text)


def _decode_leniently(line: str) -> dict[str, Any]:
    """Also reads NaN, and half of a surrogate pair (a cut emoji), which msgspec refuses.

    Each half passes through the parser as a private-use character.
    """
    line = _ESCAPE.sub(lambda found: found[1] or chr(_PRIVATE + int(found[2], 16)), line)
    fields = _decode(quote_non_finite(line))
    return {k: v.translate(_HALVES) if isinstance(v, str) else v for k, v in fields.items()}
