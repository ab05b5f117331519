"""The one reader of users' tables, for scoring and for training."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import cast

from hushwire.errors import HushwireError
from hushwire.files.delimited import DelimitedReader
from hushwire.files.input import InputFile
from hushwire.files.jsonl import JsonLinesReader
from hushwire.files.layout import CsvLayout, find_layout, find_layouts, used_width
from hushwire.files.lines import LinesReader
from hushwire.files.options import SUFFIXES, TEXT_COLUMNS, Format, ReadOptions, suffix
from hushwire.files.parquet import ParquetReader
from hushwire.files.rows import RowBatch, TableReader

__all__ = ["ReadOptions", "Table", "open_table"]


class Table:
    """Column names, then one pass over batches of rows. No batch is empty."""

    def __init__(self, reader: TableReader, options: ReadOptions) -> None:
        self.reader, self.name, self.columns = reader, reader.file.name, reader.columns
        self._options = options

    def __iter__(self) -> Iterator[RowBatch]:
        return iter(self.reader)

    @property
    def progress(self) -> float | None:
        """The share that has been read, or None for a pipe."""
        if isinstance(self.reader, ParquetReader):
            return (self.reader.next_row - 1) / max(self.reader.total_rows, 1)
        file = self.reader.file.file
        return file.tell() / max(os.fstat(file.fileno()).st_size, 1) if file.seekable() else None

    def column(self, name: str, flag: str | None = None) -> str:
        """The column of that name, in any letter case. `flag` is how a user picks another."""
        name = name.strip()
        if self.columns.count(name) == 1:
            return name
        return self._only({name.casefold()}, f'"{name}"', flag)

    def text_column(self) -> str:
        if self._options.text_column:
            return self.column(self._options.text_column, "--text-column")
        wanted = f"named {', '.join(TEXT_COLUMNS[:-1])} or {TEXT_COLUMNS[-1]}"
        return self._only(set(TEXT_COLUMNS), wanted, "--text-column")

    def _only(self, names: set[str], wanted: str, flag: str | None) -> str:
        found = [column for column in self.columns if column.casefold() in names]
        if len(found) == 1:
            return found[0]
        if not self.columns:
            raise HushwireError(f"{self.name} is empty.")
        advice = f" Choose one with {flag}." if flag else ""
        if not found:
            if isinstance(self.reader, DelimitedReader) and flag == "--text-column":
                advice += " If it has no header and one comment a line, use --format lines."
            raise HushwireError(
                f"{self.name} has no column {wanted}. It has: {_listed(self.columns)}.{advice}"
            )
        if len(set(found)) == 1:
            advice = " Rename all but one."
        raise HushwireError(
            f"{self.name} has more than one column {wanted}: {_listed(found)}.{advice}"
        )


@contextmanager
def open_table(path: Path | str, options: ReadOptions | None = None) -> Iterator[Table]:
    """Open a file, or standard input for "-". Skipped rows are counted on standard error."""
    options = options or ReadOptions()
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise HushwireError(f"cannot read {name}: {error.strerror}.") from None
        file = InputFile(cast(BufferedReader, stream), name, options.encoding)
        reader = _reader(file, options, stack)
        if isinstance(reader, DelimitedReader):
            _report(name, reader.layout.title_rows, "title row", " above the header")
        yield Table(reader, options)
        _report(name, reader.empty_rows, "empty row")


def _report(name: str, count: int, thing: str, place: str = "") -> None:
    if count:
        print(f"{name}: skipped {count:,} {thing}{'s' * (count > 1)}{place}.", file=sys.stderr)


def _listed(columns: list[str]) -> str:
    shown = [repr(column[:40])[1:-1] or "(blank)" for column in columns[:30]]
    return ", ".join(shown) + ", ..." * (len(columns) > 30)


def _reader(file: InputFile, options: ReadOptions, stack: ExitStack) -> TableReader:
    match options.format or SUFFIXES.get(suffix(file.name)) or _format_by_content(file, options):
        case "parquet":
            return ParquetReader(file, stack)
        case "jsonl":
            return JsonLinesReader(file)
        case "lines":
            return LinesReader(file, ["text"])
        case kind:
            usual = "\t" if kind == "tsv" else ","
            layout = find_layout(file.sample, file.name, options, usual)
            return DelimitedReader(file, layout)


def _format_by_content(file: InputFile, options: ReadOptions) -> Format:
    if file.head.startswith(b"PAR1\x15"):
        return "parquet"
    if re.match(rb'\s*(\[\s*)?\{\s*"', file.sample):
        return "jsonl"
    if options.separator or options.text_column:
        return "csv"
    layout = find_layouts(file.sample, options)[0]
    if layout.named and len(layout.columns) == 1:
        # In a text file, a first line that reads "message" is as likely a comment as a header.
        return "csv" if not layout.title_rows and suffix(file.name) != ".txt" else "lines"
    return "csv" if _looks_like_header(layout) else "lines"


def _looks_like_header(layout: CsvLayout) -> bool:
    """Prose has commas too, but a space after them, and not the same number on every line."""
    if used_width(layout.columns) < 2:
        return False
    if layout.named:
        return not layout.spaced or (layout.fit == 1 and not layout.title_rows)
    return layout.fit == 1 and not layout.spaced and max(map(len, layout.columns)) <= 40
