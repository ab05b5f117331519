"""Splits delimited text into cells, and finds its separator and its header."""

import codecs
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from hushwire.errors import HushwireError
from hushwire.files.options import ReadOptions

QUOTED = rb'"[^"]*+(?:""[^"]*+)*(?:"|\Z)'  # A cell in quotes, perhaps still open at the text's end.
_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_TITLE_ROWS = 30


@dataclass(frozen=True)
class CsvLayout:
    separator: str
    columns: list[str]
    spaced: bool  # A space follows each separator.
    header_row: int
    header_end: int  # In bytes.
    title_rows: int
    named: bool  # A column has a name that comments go by.
    fit: float | None  # The share of sample rows as wide as the header; None with no rows.

    @property
    def rank(self) -> tuple[bool, bool, float, int]:
        fit = 1 if self.fit is None else self.fit
        width = used_width(self.columns)
        # A separator that never occurs gives one column that fits perfectly, so ask for two.
        return self.named, width > 1 and (self.named or fit > 0), fit, width


class _Row(NamedTuple):
    number: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def parse_rows(text: bytes, separator: str, width: int) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """Rows of up to `width` cells, padded with nulls; and the wider rows, numbered from 0."""
    # Arrow refuses an empty text, and drops a byte-order mark that opens the first cell.
    added = int(text[:3] in (b"", codecs.BOM_UTF8))
    wider: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        wider.append(row._replace(number=row.number - 1 - added))
        return "skip"

    names = [str(place) for place in range(width)]
    cells = csv.read_csv(
        pa.py_buffer(b"\n" * added + text),
        csv.ReadOptions(use_threads=False, block_size=len(text) + 2, column_names=names),
        csv.ParseOptions(
            delimiter=separator,
            pad_short_rows=True,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    return cells[added:], wider


def without_padding(text: bytes, separator: str) -> bytes:
    """Removes the spaces before each cell, which would hide its opening quote from Arrow."""
    cell = rb"(?<![^%b\r\n]) *+(%b)?" % (re.escape(separator.encode()), QUOTED)
    return re.sub(cell, rb"\1", text)


def used_width(cells: list[str]) -> int:
    """How many cells there are, not counting empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_layouts(sample: bytes, options: ReadOptions, usual: str = ",") -> list[CsvLayout]:
    """The best reading of the sample, followed by any that are as good."""
    # Excel names the separator in a first line such as "sep=;".
    hint = re.match(rb'"?sep=([ -~\t])"?\1*[\r\n]', sample, re.IGNORECASE)
    given = options.separator or (hint and hint[1].decode())
    separators = given or dict.fromkeys(usual + _SEPARATORS)
    layouts = [_layout(sample, each, options.text_names, bool(hint)) for each in separators]
    best = max(layouts, key=lambda layout: layout.rank)
    if used_width(best.columns) < 2 or best.separator == usual == "\t":
        return [best]
    return [layout for layout in layouts if layout.rank == best.rank]


def find_layout(sample: bytes, name: str, options: ReadOptions, usual: str) -> CsvLayout:
    best, *rivals = find_layouts(sample, options, usual)
    if rivals:
        raise HushwireError(
            f"{name} could be separated by {best.separator!r} or by {rivals[0].separator!r}. "
            "Choose one with --separator."
        )
    return best


def _rows(sample: bytes, separator: str, spaced: bool) -> list[_Row]:
    """The first rows that are not empty."""
    mark = separator.encode()
    cell = rb"%b(?:%b)?[^%b\r\n]*+" % (b" *" * spaced, QUOTED, re.escape(mark))
    lines = enumerate(re.finditer(rb"%b(?:[^\r\n]%b)*\r?\n?" % (cell, cell), sample), 1)
    filled = ((number, line) for number, line in lines if line[0].strip(mark + b'" \r\n'))
    # Arrow pads rows to one width, so rows of about the same width are parsed together.
    by_width = defaultdict(list)
    for number, line in islice(filled, _SAMPLE_ROWS):
        by_width[1 << line[0].count(mark).bit_length()].append((number, line))
    rows = []
    for width, group in by_width.items():
        text = b"".join(line[0] for _, line in group)
        table, _ = parse_rows(
            without_padding(text, separator) if spaced else text, separator, width
        )
        for (number, line), *cells in zip(group, *table.to_pydict().values(), strict=True):
            rows.append(_Row(number, line.end(), [cell for cell in cells if cell is not None]))
    return sorted(row for row in rows if row.filled)


def _layout(
    sample: bytes, separator: str, names: set[str], hinted: bool, spaced: bool = False
) -> CsvLayout:
    rows = _rows(sample, separator, spaced)[hinted:]
    if not rows:
        return CsvLayout(separator, [], False, 0, len(sample), 0, False, None)
    titles = _count_titles(rows, names)
    header, data = rows[titles], rows[titles + 1 :]
    later = header.cells[1 : used_width(header.cells)]
    if not spaced and later and all(cell.startswith(" ") for cell in later):
        return _layout(sample, separator, names, hinted, spaced=True)
    columns = [cell.strip() for cell in header.cells]
    # Some exports end every row but the header with a separator.
    if data and all(len(row.cells) == len(columns) + 1 > used_width(row.cells) for row in data):
        columns.append("")
    fits = [used_width(columns) <= len(row.cells) <= len(columns) for row in data]
    fit = sum(fits) / len(fits) if fits else None
    named = _has_name(header, names)
    return CsvLayout(separator, columns, spaced, header.number, header.end, titles, named, fit)


def _has_name(row: _Row, names: set[str]) -> bool:
    return any(cell.strip().casefold() in names for cell in row.cells)


def _count_titles(rows: list[_Row], names: set[str]) -> int:
    """A title is narrower than the table, mostly empty, or set off from it by an empty row."""
    top = rows[:_TITLE_ROWS]
    widths = Counter(used_width(row.cells) for row in rows)
    usual = max(widths, key=lambda width: (widths[width], width))
    # Tools that write a row index leave the first name blank.
    wide = [
        place
        for place, row in enumerate(top)
        if usual <= used_width(row.cells) < 2 * (row.filled + (not row.cells[0].strip()))
    ]
    named = [
        place
        for place, row in enumerate(top)
        if _has_name(row, names) and _may_be_titles(top[:place], row, chosen=len(names) == 1)
    ]
    return next(iter([place for place in named if place in wide] + named + wide), 0)


def _may_be_titles(above: list[_Row], header: _Row, chosen: bool) -> bool:
    """Tells a header below titles from a row whose comment happens to be "text" or "comment"."""
    if not above:
        return True
    if any(re.fullmatch(r"[-+\d.,\s]*\d\s*", cell) for cell in header.cells):
        return False
    set_off = above[-1].number + 1 < header.number
    return chosen or set_off or all(row.filled < header.filled or _is_prose(row) for row in above)


def _is_prose(row: _Row) -> bool:
    return row.cells[0].startswith("#") or any(cell.startswith(" ") for cell in row.cells[1:])
