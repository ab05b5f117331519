"""Finds a delimited file's separator, and the header below any title rows."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from hushwire.errors import HushwireError
from hushwire.files.options import ReadOptions
from hushwire.files.source import MAX_ROW_BYTES

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_TITLE_ROWS = 30

# The module's own limit, 128 KB a cell, can only be raised for the whole process.
csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: list[str]
    spaced: bool  # A space follows each separator.
    header_row: int
    header_end: int  # In characters.
    title_rows: int
    named: bool  # A column has a name that comments go by.
    fit: float | None  # The share of sample rows as wide as the header; None with no rows.

    @property
    def rank(self) -> tuple[bool, bool, float, int]:
        fit = 1 if self.fit is None else self.fit
        width = extent(self.columns)
        # Any separator that is absent gives one column that fits perfectly.
        return self.named, width > 1 and (self.named or fit > 0), fit, width


@dataclass(frozen=True)
class _Row:
    number: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def extent(cells: list[str]) -> int:
    """How many cells there are, not counting empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_layouts(sample: str, options: ReadOptions, usual: str = ",") -> list[Layout]:
    """The best reading of the sample, followed by any that are as good."""
    # Excel's way to name the separator.
    hint = re.match(r'"?sep=([ -~\t])"?\1*[\r\n]', sample, re.IGNORECASE)
    separators = options.separator or (hint and hint[1]) or dict.fromkeys(usual + _SEPARATORS)
    layouts = [_layout(sample, each, options.text_names, bool(hint)) for each in separators]
    best = max(layouts, key=lambda layout: layout.rank)
    if extent(best.columns) < 2 or best.separator == usual == "\t":
        return [best]
    return [layout for layout in layouts if layout.rank == best.rank]


def find_layout(sample: str, name: str, options: ReadOptions, usual: str) -> Layout:
    best, *rivals = find_layouts(sample, options, usual)
    if rivals:
        raise HushwireError(
            f"{name} could be separated by {best.separator!r} or by {rivals[0].separator!r}. "
            "Choose one with --separator."
        )
    return best


def _rows(sample: str, separator: str, spaced: bool) -> list[_Row]:
    lines = io.StringIO(sample, newline="")
    records = csv.reader(lines, delimiter=separator, skipinitialspace=spaced)
    rows = (_Row(number, lines.tell(), cells) for number, cells in enumerate(records, 1))
    return list(islice((row for row in rows if row.filled), _SAMPLE_ROWS))


def _layout(
    sample: str, separator: str, names: set[str], hinted: bool, spaced: bool = False
) -> Layout:
    rows = _rows(sample, separator, spaced)[hinted:]
    if not rows:
        return Layout(separator, [], False, 0, len(sample), 0, False, None)
    titles = _count_titles(rows, names)
    header, data = rows[titles], rows[titles + 1 :]
    later = header.cells[1 : extent(header.cells)]
    if not spaced and later and all(cell.startswith(" ") for cell in later):
        return _layout(sample, separator, names, hinted, spaced=True)
    columns = [cell.strip() for cell in header.cells]
    # Some exports end every row but the header with a separator.
    if data and all(len(row.cells) == len(columns) + 1 > extent(row.cells) for row in data):
        columns.append("")
    fits = [extent(columns) <= len(row.cells) <= len(columns) for row in data]
    fit = sum(fits) / len(fits) if fits else None
    named = _has_name(header, names)
    return Layout(separator, columns, spaced, header.number, header.end, titles, named, fit)


def _has_name(row: _Row, names: set[str]) -> bool:
    return any(cell.strip().casefold() in names for cell in row.cells)


def _count_titles(rows: list[_Row], names: set[str]) -> int:
    """A title is narrower than the table, mostly empty, or set off from it by an empty row."""
    top = rows[:_TITLE_ROWS]
    extents = Counter(extent(row.cells) for row in rows)
    usual = max(extents, key=lambda width: (extents[width], width))
    # Tools that write a row index leave the first name blank.
    wide = [
        place
        for place, row in enumerate(top)
        if usual <= extent(row.cells) < 2 * (row.filled + (not row.cells[0].strip()))
    ]
    named = [
        place
        for place, row in enumerate(top)
        if _has_name(row, names) and _may_be_titles(top[:place], row, chosen=len(names) == 1)
    ]
    return next(iter([place for place in named if place in wide] + named + wide), 0)


def _may_be_titles(above: list[_Row], header: _Row, chosen: bool) -> bool:
    """False for a row of data whose comment happens to read "text" or "comment"."""
    if not above:
        return True
    if any(re.fullmatch(r"[-+\d.,\s]*\d\s*", cell) for cell in header.cells):
        return False
    set_off = above[-1].number + 1 < header.number
    return chosen or set_off or all(row.filled < header.filled or _is_prose(row) for row in above)


def _is_prose(row: _Row) -> bool:
    return row.cells[0].startswith("#") or any(cell.startswith(" ") for cell in row.cells[1:])
