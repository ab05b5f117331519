"""Writes a user's rows back with the verdicts added, in the format that the file's name implies."""

import codecs
import gzip
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Protocol, cast

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from hushwire.errors import HushwireError
from hushwire.files.batch import Batch, as_json, as_text, is_text
from hushwire.files.delimited import DelimitedReader
from hushwire.files.jsonl import JsonBatch
from hushwire.files.lines import join_lines, split_lines
from hushwire.files.options import SUFFIXES, suffix
from hushwire.files.results import Results
from hushwire.files.table import Table

_FORMULA = r"^(\s*[=+@]|\s*-.|[\t\r])"
_NUMBER = r"^\s*[-+][.,]?\d[\d.,]*([eE][-+]?\d+)?%?\s*$"
_ROW_GROUP_BYTES = 16 << 20


class Output(Protocol):
    def write(self, batch: Batch, results: Results) -> None: ...


@contextmanager
def open_output(path: Path, table: Table) -> Iterator[Output]:
    """The file takes its name only once the block has ended without an error."""
    kind = SUFFIXES.get(suffix(path.name))
    if kind is None or suffix(path.name) == ".json":
        raise HushwireError(f"--output {path}: end the name in .csv, .tsv, .jsonl or .parquet.")
    with ExitStack() as stack:
        file = stack.enter_context(_whole_or_absent(path))
        if path.suffix.lower() == ".gz":
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 1, file)))
        if kind in ("jsonl", "parquet") and len(set(table.columns)) < len(table.columns):
            raise HushwireError(
                f"{table.name} has columns of the same name, which {path} cannot hold. "
                "Rename them, or write a .csv file."
            )
        if kind == "jsonl":
            yield _JsonLines(file, table)
        elif kind == "parquet":
            parquet = _Parquet(file, table)
            stack.callback(parquet.close)
            yield parquet
        else:
            yield _Delimited(file, table, tabs=kind == "tsv")


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    target = path.resolve()
    if target.is_dir():
        raise HushwireError(f"cannot write {path}: it is a folder.")
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise HushwireError(f"cannot write {path}: {error.strerror}.") from None
    try:
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _free_prefix(table: Table) -> str:
    """A file that was scored before keeps its earlier verdicts."""
    taken = {column.casefold().partition("_")[0] for column in table.columns}
    return next(name for n in count(1) if (name := f"hushwire{n if n > 1 else ''}") not in taken)


class _Delimited:
    def __init__(self, file: IO[bytes], table: Table, tabs: bool) -> None:
        self._file = file
        self._prefix = _free_prefix(table)
        own = table.reader.layout.separator if isinstance(table.reader, DelimitedReader) else ","
        self._separator = "\t" if tabs else own.replace("\t", ",")
        self._header = True
        if table.source.had_bom:  # Excel needs it to take a file for UTF-8.
            file.write(codecs.BOM_UTF8)

    def write(self, batch: Batch, results: Results) -> None:
        cells = batch.cells_by_column
        added = results.as_columns(self._prefix, scores_as_text=True)
        names = _defused(pa.array([*cells.column_names, *added])).to_pylist()
        columns = [_defused(as_text(column)) for column in cells.columns]
        columns += [
            _defused(column) if name.endswith("_reason") else column
            for name, column in added.items()
        ]
        options = pyarrow.csv.WriteOptions(include_header=self._header, delimiter=self._separator)
        pyarrow.csv.write_csv(pa.table(columns, names=names), self._file, options)
        self._header = False


def _defused(cells: pa.Array) -> pa.Array:
    """Text that a spreadsheet would run as a formula gets an apostrophe; -5 is no formula."""
    risky = pc.match_substring_regex(cells, f"(?s){_FORMULA}")
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.binary_join_element_wise(pc.if_else(risky, "'", ""), cells, "")


class _JsonLines:
    def __init__(self, file: IO[bytes], table: Table) -> None:
        self._file = file
        self._key = f'"{_free_prefix(table)}": '

    def write(self, batch: Batch, results: Results) -> None:
        if isinstance(batch, JsonBatch):
            unclosed = pc.binary_replace_slice(batch.lines, -1, 1 << 30, "")
            keyless = pc.match_substring_regex(unclosed, r"^\{\s*$")
            own = [unclosed, pc.if_else(keyless, "", ", ")]
        else:
            own = ["{"]
            cells = batch.cells_by_column
            for name, column in zip(cells.column_names, cells.columns, strict=True):
                own += [f"{as_json(name)}: ", _json_values(column), ", "]
        self._file.write(join_lines(*own, self._key, *results.as_json(), "}"))


def _json_values(column: pa.Array) -> pa.Array:
    if not is_text(column.type) or not len(column):
        # JSON has no NaN, so a number that is not finite becomes its name.
        cells = json.loads(as_json(column.to_pylist()), parse_constant=str)
        return pa.array(map(as_json, cells), pa.string())
    return split_lines(msgspec.json.Encoder().encode_lines(column.to_pylist()))


class _Parquet:
    def __init__(self, file: IO[bytes], table: Table) -> None:
        self._file = file
        self._prefix = _free_prefix(table)
        self._writer: pyarrow.parquet.ParquetWriter | None = None
        self._held: list[pa.Table] = []

    def write(self, batch: Batch, results: Results) -> None:
        cells = batch.cells_by_column
        for name, column in results.as_columns(self._prefix, scores_as_text=False).items():
            cells = cells.append_column(name, column)
        self._held.append(cells)
        if sum(part.nbytes for part in self._held) > _ROW_GROUP_BYTES:
            self._write_row_group()

    def close(self) -> None:
        if self._held:
            self._write_row_group()
        if self._writer:
            self._writer.close()

    def _write_row_group(self) -> None:
        group, self._held = pa.concat_tables(self._held), []
        self._writer = self._writer or pyarrow.parquet.ParquetWriter(self._file, group.schema)
        self._writer.write_table(group)
