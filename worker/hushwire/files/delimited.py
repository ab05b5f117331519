"""CSV and TSV.

Arrow parses a block that is regular. It reads past a stray quote in silence, though, so every
other block goes to the standard library's strict reader, which can name the row at fault.
"""

import csv
import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hushwire.errors import HushwireError
from hushwire.files.batch import ColumnBatch
from hushwire.files.layout import Layout, extent
from hushwire.files.source import MAX_ROW_BYTES, Source, positions


class DelimitedReader:
    def __init__(self, source: Source, layout: Layout) -> None:
        self.layout = layout
        self.columns = layout.columns
        self.empty_rows = max(layout.header_row - layout.title_rows - 1, 0)
        self._source = source
        self._next_row = layout.header_row + 1
        self._named_width = extent(layout.columns)
        self._tabs = layout.separator == "\t"
        self._borders = np.zeros(256, np.bool_)
        self._borders[list(f'"\r\n{layout.separator}'.encode())] = True
        source.unread(source.block().decode()[layout.header_end :].encode())

    def __iter__(self) -> Iterator[ColumnBatch]:
        unfinished = b""
        while block := self._source.block(unfinished):
            cells, unfinished = self._parse_regular(block) or self._parse_strictly(block)
            rows = np.arange(self._next_row, self._next_row + len(cells))
            self._next_row += len(cells)
            if len(unfinished) > MAX_ROW_BYTES:
                raise self._fault(0, f"opens a quote that runs past {MAX_ROW_BYTES >> 20} MB")
            batch = ColumnBatch(self._source.name, rows, cells.rename_columns(self.columns))
            batch = batch.without_empty_rows()
            self.empty_rows += len(rows) - len(batch)
            yield from batch.pieces()

    def _parse_regular(self, block: bytes) -> tuple[pa.Table, bytes] | None:
        """The whole rows and what follows them, if quotes only ever enclose whole cells."""
        if self.layout.spaced or block.startswith("\ufeff".encode()):  # Arrow would drop that.
            return None
        quotes, breaks = positions(block, '"'), positions(block, "\n")
        row_ends = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        if not len(row_ends) or (self._tabs and len(row_ends) < len(breaks)):
            return None
        end = int(row_ends[-1]) + 1
        whole, quotes = np.frombuffer(block, np.uint8, end), quotes[quotes < end]
        if not self._borders[whole[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]].all():
            return None
        names = [str(place) for place in range(len(self.columns))]
        try:
            cells = pyarrow.csv.read_csv(
                pa.py_buffer(whole),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=end + 1, column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=self.layout.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
        except pa.ArrowInvalid:
            return None
        return cells, block[end:]

    def _parse_strictly(self, block: bytes) -> tuple[pa.Table, bytes]:
        lines = io.StringIO(block.decode(), newline="").readlines()
        rows: list[list[str]] = []
        done = 0
        while done < len(lines):
            record = self._record(lines, done, len(rows))
            if record is None:
                break
            rows.append(self._fitted(record[0], len(rows)))
            done += record[1]
        columns = zip(*rows, strict=True) if rows else [()] * len(self.columns)
        cells = pa.table([pa.array(column, pa.string()) for column in columns], names=self.columns)
        return cells, "".join(lines[done:]).encode()

    def _record(self, lines: list[str], start: int, row: int) -> tuple[list[str], int] | None:
        """One row's cells and how many lines it takes, or None if it runs past the block."""
        records = csv.reader(
            map(lines.__getitem__, range(start, len(lines))),
            delimiter=self.layout.separator,
            skipinitialspace=self.layout.spaced,
            strict=True,
        )
        # Many programs write tab-separated text with no quoting, so a quote is only a character.
        literal = (lines[start].rstrip("\r\n").split("\t"), 1)
        if self._are_whole_rows(lines[start : start + 2]) and lines[start].count('"') % 2:
            return literal
        try:
            return next(records), records.line_num
        except csv.Error as error:
            open_quote = "end of data" in str(error)
        if open_quote and not self._source.exhausted:
            return None
        if self._tabs and len(literal[0]) == len(self.columns):
            return literal
        if open_quote:
            raise self._fault(row, "opens a quote that is never closed. Is the file cut short?")
        raise self._fault(row, 'has a stray quote. Inside a quoted cell, write " as "".')

    def _are_whole_rows(self, lines: list[str]) -> bool:
        tabs = len(self.columns) - 1
        pair = self._tabs and tabs > 0 and len(lines) == 2
        return pair and all(line.count("\t") == tabs for line in lines)

    def _fitted(self, cells: list[str], row: int) -> list[str]:
        width = len(self.columns)
        if self._named_width <= len(cells) <= width:
            return cells + [""] * (width - len(cells))
        if not extent(cells):
            return [""] * width
        # Padding or trimming it would hide a comment that was split in two.
        raise self._fault(
            row,
            f"has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header has {width}. "
            "Put quotes around a cell that "
            f"holds {self.layout.separator!r} or a line break, name another separator with "
            "--separator, or read whole lines with --format lines.",
        )

    def _fault(self, row: int, cause: str) -> HushwireError:
        return HushwireError(f"{self._source.name}, row {self._next_row + row} {cause}")
