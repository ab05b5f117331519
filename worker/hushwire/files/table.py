"""The one reader of users' tables, for scoring and for training."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from hushwire.errors import HushwireError
from hushwire.files.batch import Batch, Reader
from hushwire.files.delimited import DelimitedReader
from hushwire.files.jsonl import JsonLinesReader
from hushwire.files.layout import Layout, extent, find_layout, find_layouts
from hushwire.files.lines import LinesReader
from hushwire.files.options import SUFFIXES, TEXT_COLUMNS, Format, ReadOptions, suffix
from hushwire.files.parquet import ParquetReader
from hushwire.files.source import Source

__all__ = ["Batch", "ReadOptions", "Table", "open_table"]


class Table:
    """Column names, then one pass over batches of rows. No batch is empty."""

    def __init__(self, source: Source, reader: Reader, options: ReadOptions) -> None:
        self.name = source.name
        self.columns = reader.columns
        self.source = source
        self.reader = reader
        self._options = options

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.reader)

    @property
    def progress(self) -> float | None:
        """The share that has been read, or None for a pipe."""
        if isinstance(self.reader, ParquetReader):
            return self.reader.progress
        file = self.source.file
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
    name = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as stack:
        try:
            file = (
                sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
            )
        except OSError as error:
            raise HushwireError(f"cannot read {name}: {error.strerror}.") from None
        source = Source(cast(io.BufferedReader, file), name, options.encoding)
        reader = _reader(source, options, stack)
        if isinstance(reader, DelimitedReader):
            _report(name, reader.layout.title_rows, "title row", " above the header")
        yield Table(source, reader, options)
        _report(name, reader.empty_rows, "empty row")


def _report(name: str, count: int, thing: str, place: str = "") -> None:
    if count:
        print(f"{name}: skipped {count:,} {thing}{'s' * (count > 1)}{place}.", file=sys.stderr)


def _listed(columns: list[str]) -> str:
    shown = [repr(column[:40])[1:-1] or "(blank)" for column in columns[:30]]
    return ", ".join(shown) + ", ..." * (len(columns) > 30)


def _reader(source: Source, options: ReadOptions, stack: ExitStack) -> Reader:
    match (
        options.format or SUFFIXES.get(suffix(source.name)) or _format_by_content(source, options)
    ):
        case "parquet":
            return ParquetReader(source, stack)
        case "jsonl":
            return JsonLinesReader(source)
        case "lines":
            return LinesReader(source)
        case kind:
            usual = "\t" if kind == "tsv" else ","
            layout = find_layout(source.peek().decode(), source.name, options, usual)
            return DelimitedReader(source, layout)


def _format_by_content(source: Source, options: ReadOptions) -> Format:
    if source.head.startswith(b"PAR1\x15"):
        return "parquet"
    sample = source.peek().decode()
    if re.match(r'\s*(\[\s*)?\{\s*"', sample):
        return "jsonl"
    if options.separator or options.text_column:
        return "csv"
    layout = find_layouts(sample, options)[0]
    if layout.named and len(layout.columns) == 1:
        # In a text file, a first line that reads "message" is as likely a comment as a header.
        return "csv" if not layout.title_rows and suffix(source.name) != ".txt" else "lines"
    return "csv" if _looks_like_header(layout) else "lines"


def _looks_like_header(layout: Layout) -> bool:
    """Prose has commas too, but a space after them, and not the same number on every line."""
    if extent(layout.columns) < 2:
        return False
    if layout.named:
        return not layout.spaced or (layout.fit == 1 and not layout.title_rows)
    return layout.fit == 1 and not layout.spaced and max(map(len, layout.columns)) <= 40
