"""Writes a user's rows back with the verdicts added, in the format that the file's name implies."""

import codecs
import gzip
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, cast

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from hushwire.drafts import draft_of
from hushwire.errors import HushwireError
from hushwire.files.delimited import DelimitedReader
from hushwire.files.jsonl import JsonBatch, quote_non_finite
from hushwire.files.lines import join_lines, split_lines
from hushwire.files.options import SUFFIXES, suffix
from hushwire.files.rows import RowBatch, as_json, as_text, is_text
from hushwire.files.table import Table
from hushwire.files.verdict_columns import VerdictColumns

_FORMULA = r"^(\s*[=+@]|\s*-.|[\t\r])"
_NUMBER = r"^\s*[-+][.,]?\d[\d.,]*([eE][-+]?\d+)?%?\s*$"
_ROW_GROUP_BYTES = 16 << 20


@contextmanager
def open_output(path: Path, table: Table) -> Iterator[Callable[[RowBatch, VerdictColumns], None]]:
    """Gives a function that writes a batch. The file takes its name only if all goes well."""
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
            yield partial(_write_json_lines, file, _free_prefix(table))
        elif kind == "parquet":
            yield stack.enter_context(closing(_Parquet(file, table))).write
        else:
            yield _Delimited(file, table, tabs=kind == "tsv").write


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    target = path.resolve()
    if target.is_dir():
        raise HushwireError(f"cannot write {path}: it is a folder.")
    with ExitStack() as stack:
        try:
            draft = stack.enter_context(draft_of(target))
        except OSError as error:
            raise HushwireError(f"cannot write {path}: {error.strerror}.") from None
        yield stack.enter_context(draft.open("wb"))
        if target.exists():
            shutil.copymode(target, draft)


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
        if table.reader.file.head.startswith(codecs.BOM_UTF8):
            file.write(codecs.BOM_UTF8)  # Excel needs it to take a file for UTF-8.

    def write(self, batch: RowBatch, verdicts: VerdictColumns) -> None:
        cells = batch.as_table()
        added = verdicts.as_columns(self._prefix, scores_as_text=True)
        names = _escape_formulas(pa.array([*cells.column_names, *added])).to_pylist()
        columns = [_escape_formulas(as_text(column)) for column in cells.columns]
        columns += [
            _escape_formulas(column) if name.endswith("_reason") else column
            for name, column in added.items()
        ]
        options = pyarrow.csv.WriteOptions(include_header=self._header, delimiter=self._separator)
        pyarrow.csv.write_csv(pa.table(columns, names=names), self._file, options)
        self._header = False


def _escape_formulas(cells: pa.Array) -> pa.Array:
    """Text that a spreadsheet would run as a formula gets an apostrophe; a number does not."""
    risky = pc.match_substring_regex(cells, f"(?s){_FORMULA}")
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.binary_join_element_wise(pc.if_else(risky, "'", ""), cells, "")


def _write_json_lines(file: IO[bytes], key: str, batch: RowBatch, verdicts: VerdictColumns) -> None:
    if isinstance(batch, JsonBatch):
        unclosed = pc.binary_replace_slice(batch.lines, -1, 1 << 30, "")
        keyless = pc.match_substring_regex(unclosed, r"^\{\s*$")
        own = [unclosed, pc.if_else(keyless, "", ", ")]
    else:
        own = ["{"]
        for name, column in zip(batch.content.column_names, batch.content.columns, strict=True):
            own += [f"{as_json(name)}: ", _json_values(column), ", "]
    file.write(join_lines(*own, f'"{key}": ', *verdicts.as_json(), "}"))


def _json_values(column: pa.Array) -> pa.Array:
    if not is_text(column) or not len(column):
        return pa.array(
            [quote_non_finite(as_json(cell)) for cell in column.to_pylist()], pa.string()
        )
    return split_lines(msgspec.json.Encoder().encode_lines(column.to_pylist()))


class _Parquet:
    def __init__(self, file: IO[bytes], table: Table) -> None:
        self._file = file
        self._prefix = _free_prefix(table)
        self._writer: pyarrow.parquet.ParquetWriter | None = None
        self._held: list[pa.Table] = []

    def write(self, batch: RowBatch, verdicts: VerdictColumns) -> None:
        cells = batch.as_table()
        for name, column in verdicts.as_columns(self._prefix, scores_as_text=False).items():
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
