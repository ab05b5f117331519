"""Reads labelled comments: any table, or the two files of a Wikipedia Detox corpus."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from math import isnan, nan
from pathlib import Path

import numpy as np

from hushwire.errors import HushwireError
from hushwire.files.table import ReadOptions, Table, open_table
from hushwire.scoring.moderator import oversized
from hushwire_trainer.data.examples import Examples

_COMMENTS, _VOTES = "_annotated_comments.", "_annotations."
_KEY, _LIST = "rev_id", "labels"
_VOTE_COLUMNS = ("toxicity", "attack", "aggression")
_NAME = re.compile(r"[\w.-]+")
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "none", "null"}


@dataclass(frozen=True)
class Corpus(Examples):
    extra: dict[str, list[str]]
    """Further columns that were asked for, as text."""


def read_corpus(
    paths: Sequence[Path],
    labels: Sequence[str],
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    extra: Sequence[str] = (),
    options: ReadOptions | None = None,
) -> Corpus:
    """The rows of all files that have a text, a known label and the values in `where`.

    A label's column has its name unless `columns` gives another. Each file needs at least one of
    the labels, and the others are unknown there. A file may instead list the names that hold in a
    column `labels`. With no `labels` asked for, only texts are read. Dropped rows are counted on
    standard error.
    """
    request = _Request(labels, columns or {}, where or {}, extra, options or ReadOptions())
    rows = [row for path in corpus_files(paths) for row in _read(path, request)]
    return Corpus(
        texts=[text for text, _, _ in rows],
        labels=tuple(labels),
        targets=np.array([targets for _, targets, _ in rows], np.float32),
        weights=np.ones(len(rows), np.float32),
        extra={name: [cells[i] for *_, cells in rows] for i, name in enumerate(extra)},
    )


def corpus_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. A Detox corpus, named by its folder or either file, is its comments file."""
    files = {}
    for path in paths:
        if path.is_dir():
            found = sorted(path.glob(f"*{_COMMENTS}*"))
            if len(found) != 1:
                hint = " or ".join(map(str, found)) or "the files in it"
                raise HushwireError(f"{path} is a folder. Name {hint}.")
            path = found[0]
        elif (comments := path.with_name(path.name.replace(_VOTES, _COMMENTS))).exists():
            path = comments
        files[path.resolve()] = path
    return list(files.values())


@dataclass(frozen=True)
class _Request:
    labels: Sequence[str]
    columns: Mapping[str, str]
    where: Mapping[str, str]
    extra: Sequence[str]
    options: ReadOptions


def _read(path: Path, request: _Request) -> list[tuple[str, list[float], list[str]]]:
    kept = []
    dropped, named = Counter[str](), set[str]()
    with open_table(path, request.options) as table:
        text_column = table.text_column()
        detox = _COMMENTS in path.name and _KEY in table.columns
        votes = _read_votes(path, request) if detox else None
        wanted = {table.column(k, flag="--where"): v for k, v in request.where.items()}
        extra = [table.column(name) for name in request.extra]
        listed = _lists_names(table, request)
        key = _KEY if detox else table.column(_LIST) if listed else None
        sources = _label_columns(table, request) if key is None else [key]
        names = [name for name in [*wanted, *extra, *sources] if name is not None]
        for number, text, cells in _rows(table, names, text_column):
            if listed:
                named.update(holding := _NAME.findall(cells[str(key)].casefold()))
            if not all(_same(cells[name], value) for name, value in wanted.items()):
                dropped[f"not {', '.join(f'{k}={v}' for k, v in wanted.items())}"] += 1
                continue
            if listed:
                targets = [float(label.casefold() in holding) for label in request.labels]
            elif votes is None:
                targets = _targets(table, number, cells, sources)
            else:
                targets = votes.get(clean_id(cells[_KEY]), [nan])
                text = text.replace("NEWLINE_TOKEN", "\n").replace("TAB_TOKEN", "\t")
                text = text.replace("`", '"')
            if not text.strip():
                dropped["without text"] += 1
            elif oversized([text]):
                dropped["over 1 MiB"] += 1
            elif targets and all(map(isnan, targets)):
                dropped["without a label"] += 1
            else:
                kept.append((text, targets, [cells[name] for name in extra]))
    if listed and kept:
        # A label that no row names is one that the file's writer never thought of.
        known = [label.casefold() in named for label in request.labels]
        if not any(known):
            raise HushwireError(f'"{_LIST}" in {path} names none of: {", ".join(request.labels)}.')
        kept = [(text, np.where(known, row, nan).tolist(), rest) for text, row, rest in kept]
    causes = ", ".join(f"{count:,} {cause}" for cause, count in dropped.items())
    if not kept:
        raise HushwireError(f"{path} has no labelled comments" + f": {causes}" * bool(causes) + ".")
    if dropped:
        print(f"{path}: kept {len(kept):,} rows and dropped {causes}.", file=sys.stderr)
    return kept


def _lists_names(table: Table, request: _Request) -> bool:
    present = {name.casefold() for name in table.columns}
    by_column = request.columns or present & {label.casefold() for label in request.labels}
    return bool(request.labels and _LIST in present and not by_column)


def _rows(
    table: Table, names: list[str], text_column: str
) -> Iterator[tuple[int, str, dict[str, str]]]:
    for batch in table:
        columns = [batch.cells(name) for name in names]
        texts = batch.texts(text_column)
        for number, text, *cells in zip(batch.rows.tolist(), texts, *columns, strict=True):
            yield number, text, dict(zip(names, cells, strict=True))


def _label_columns(table: Table, request: _Request, fallback: str = "") -> list[str | None]:
    present = {name.casefold() for name in table.columns}
    missing = [
        x for x in request.labels if x not in request.columns and x.casefold() not in present
    ]
    names = dict(request.columns)
    if missing and len(missing) == len(request.labels):
        # With no label in the file, looking up the first raises the error that lists the columns.
        first = missing.pop(0)
        names[first] = fallback or first
    found = [
        None if label in missing else table.column(names.get(label, label), flag="--label-column")
        for label in request.labels
    ]
    if missing:
        print(f"{table.name} has no {', '.join(missing)}: unknown there.", file=sys.stderr)
    return found


def _read_votes(comments: Path, request: _Request) -> dict[str, list[float]]:
    """Each comment's labels, by revision. It is positive when more than half of its votes are."""
    path = comments.with_name(comments.name.replace(_COMMENTS, _VOTES))
    if not path.exists():
        raise HushwireError(f"{comments} has its votes in {path.name}, which is not beside it.")
    ballots = defaultdict(list)
    with open_table(path, request.options) as table:
        key = table.column(_KEY)
        fallback = next((name for name in _VOTE_COLUMNS if name in table.columns), "")
        sources = _label_columns(table, request, fallback)
        for number, revision, cells in _rows(table, [name for name in sources if name], key):
            ballots[clean_id(revision)].append(_targets(table, number, cells, sources))
    return {key: [*map(_majority, zip(*rows, strict=True))] for key, rows in ballots.items()}


def _majority(votes: Sequence[float]) -> float:
    known = [vote for vote in votes if not isnan(vote)]
    return float(2 * sum(known) > len(known)) if known else nan


def clean_id(cell: str) -> str:
    """Numeric ids are often saved as floats, as in the Toxicity corpus: 12.0 means 12."""
    cell = cell.strip()
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell


def _targets(
    table: Table, number: int, cells: Mapping[str, str], sources: Sequence[str | None]
) -> list[float]:
    targets = []
    for name in sources:
        target = nan if name is None else _target(cells[name])
        if target is None:
            raise HushwireError(
                f"{table.name}, row {number}: {name!r} is {cells[str(name)][:40]!r}. A label is "
                "0 or 1, true or false, a fraction between 0 and 1, or empty for unknown."
            )
        targets.append(target)
    return targets


@lru_cache(maxsize=1024)
def _target(cell: str) -> float | None:
    """The label that a cell spells: NaN for unknown, and None if it is no label."""
    cell = cell.strip().casefold()
    if cell in _UNKNOWN or cell in _WORDS:
        return _WORDS.get(cell, nan)
    try:
        # No label reaches a thousand, so a comma can only be a decimal one.
        value = float(cell.removesuffix("%").replace(",", ".")) / (100 if "%" in cell else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None


def _same(cell: str, value: str) -> bool:
    """Equal as text, or as labels, so that 1 also finds 1.0 and TRUE. A `*` makes it a glob."""
    if cell.strip().casefold() == value.strip().casefold():
        return True
    if "*" in value:
        return fnmatchcase(cell.strip(), value)
    return _target(value) is not None and _target(cell) == _target(value)
