"""CSV and TSV.

Arrow reads past a stray or unclosed quote in silence, and swallows the rows that follow it. So it
is given only whole rows whose quotes are sound, and any other row is refused by its number.
"""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from hushwire.errors import HushwireError
from hushwire.files.input import MAX_ROW_BYTES, InputFile, positions
from hushwire.files.layout import QUOTED, CsvLayout, parse_rows, used_width, without_padding
from hushwire.files.rows import TableReader, filled_rows

_LINE = re.compile(rb"([^\r\n]*+)(?:\r\n?|\n)(?=([^\r\n]*))")  # It also captures the next line.


class DelimitedReader(TableReader):
    def __init__(self, file: InputFile, layout: CsvLayout) -> None:
        super().__init__(file, layout.columns)
        self.layout = layout
        self.next_row = layout.header_row + 1
        self.empty_rows = max(layout.header_row - layout.title_rows - 1, 0)
        self._tabs = layout.separator == "\t"
        border = re.escape(layout.separator.encode()) + rb"\r\n"
        # A quote encloses a whole cell, or else stands inside one, as in: 5" nail.
        quote = rb'(?<![^%b])%b(?![^%b])|(?<=[^%b])"' % (border, QUOTED, border, border)
        start = rb'(?:[^"\r\n]*+(?:%b))*' % quote
        self._row = re.compile(start + rb'[^"\r\n]*+(?:\r\n?|\n)')
        self._open_row = re.compile(start)

    def parse(self) -> Iterator[pa.Table]:
        rest, header = b"", self.layout.header_end
        for block in chain(self.file.blocks(), [b""]):
            rest, header, last = rest + block[header:], 0, not block
            if self.layout.spaced:
                rest = without_padding(rest, self.layout.separator)
            block, rest = self._sound_rows(rest, last)
            yield self._cells(block)
            if rest and not self._open_row.fullmatch(rest):
                raise self._fault('has a stray quote. Inside a quoted cell, write " as "".')
            if len(rest) > MAX_ROW_BYTES:
                raise self._fault(f"opens a quote that runs past {MAX_ROW_BYTES >> 20} MB")
        if rest:
            raise self._fault("opens a quote that is never closed. Is the file cut short?")

    def _sound_rows(self, text: bytes, last: bool) -> tuple[bytes, bytes]:
        """The whole rows before the first stray or open quote, and the rest of the text."""
        done, tabs = self._plainly_sound(text), len(self.columns) - 1
        parts = [text[:done]]
        while done < len(text):
            row = self._row.match(text, done)
            # Many programs write tab-separated text unquoted. A line with a cell for each column is
            # read as it stands if its quotes make no sense, or would swallow another such line.
            if self._tabs and (line := _LINE.match(text, done)) and line[1].count(b"\t") == tabs:
                swallows = line[1].count(b'"') % 2 and line[2].count(b"\t") == tabs > 0
                if swallows or (not row and (last or not self._open_row.fullmatch(text, done))):
                    parts.append(b'"%b"\n' % line[1].replace(b'"', b'""').replace(b"\t", b'"\t"'))
                    done = line.end()
                    continue
            if not row:
                break
            parts.append(row[0])
            done = row.end()
        return b"".join(parts), text[done:]

    def _plainly_sound(self, text: bytes) -> int:
        """Where the last whole row ends, if every quote is at the edge of a cell; otherwise 0."""
        quotes, breaks = positions(text, '"'), positions(text, "\n")
        row_ends = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        if not len(row_ends) or (self._tabs and len(row_ends) < len(breaks)):
            return 0
        whole, quotes = (
            np.frombuffer(text, np.uint8, row_ends[-1] + 1),
            quotes[quotes < row_ends[-1]],
        )
        outside = whole[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])].tobytes()
        return (
            0 if outside.translate(None, f'"\r\n{self.layout.separator}'.encode()) else len(whole)
        )

    def _cells(self, rows: bytes) -> pa.Table:
        """A row may leave out unnamed columns at the end, and an empty row may have any width."""
        separator, width = self.layout.separator, len(self.columns)
        cells, wider = parse_rows(rows, separator, width)
        if wider:  # Each gets a row of nulls in its place.
            places = [row.number - before for before, row in enumerate(wider)]
            order = np.insert(np.arange(len(cells)), places, -1)
            cells = cells.take(pa.array(order, mask=order < 0))
        counts = {r.number: r.actual_columns for r in wider if r.text.strip(separator + '" \t\r\n')}
        if (last_named := cells[used_width(self.columns) - 1]).null_count:
            for row in np.flatnonzero(last_named.is_null().to_numpy() & filled_rows(cells))[:1]:
                counts[row] = sum(column[row].is_valid for column in cells.columns)
        if counts:  # Padding or trimming the row would hide a comment that was split in two.
            row, count = min(counts.items())
            raise self._fault(
                f"has {count} cell{'s' * (count > 1)}, but the header has {width}. Put quotes "
                f"around a cell that holds {separator!r} or a line break, name another "
                "separator with --separator, or read whole lines with --format lines.",
                rows_ahead=row,
            )
        return pa.table(
            [c.fill_null("") if c.null_count else c for c in cells.columns], self.columns
        )

    def _fault(self, cause: str, rows_ahead: int = 0) -> HushwireError:
        return HushwireError(f"{self.file.name}, row {self.next_row + rows_ahead} {cause}")
