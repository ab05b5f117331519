"""Scores a table from end to end, a few batches in memory at a time.

Arrow and the kernels release the GIL, so one batch is read and one written while a third is scored.
"""

import signal
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from hushwire.drafts import writing
from hushwire.errors import HushwireError
from hushwire.files.highlight import action_of, highlighted
from hushwire.files.lines import join_lines
from hushwire.files.output import open_output
from hushwire.files.rows import RowBatch
from hushwire.files.table import Table
from hushwire.files.verdict_columns import VerdictColumns
from hushwire.scoring.moderator import Moderator
from hushwire.scoring.verdicts import Verdicts


def score_texts(moderator: Moderator, texts: list[str]) -> None:
    """Print a verdict for each. A terminal first gets the comments, with their spans marked."""
    verdicts = moderator.judge(texts)
    if sys.stdout.isatty():
        for text, record in zip(texts, verdicts.records(np.arange(len(texts))), strict=True):
            Console().print(action_of(record), highlighted(text, record))
    _print_verdicts(verdicts)


@writing("standard output")
def _print_verdicts(verdicts: Verdicts) -> None:
    sys.stdout.buffer.write(join_lines(*VerdictColumns(verdicts).as_json()))
    sys.stdout.buffer.flush()


def score_table(moderator: Moderator, table: Table, output_path: Path | None) -> None:
    """Print a verdict for each row or, given a path, write the rows there with their verdicts."""
    column = table.text_column()
    rows = flagged = textless = 0
    with ExitStack() as stack:
        stack.enter_context(_stoppable())
        write = stack.enter_context(open_output(output_path, table)) if output_path else None
        progress = stack.enter_context(_progress_bar(printing=write is None))
        task = progress.add_task("", total=None if table.progress is None else 1)
        batches = stack.enter_context(closing(_read_ahead(table, column)))
        for batch, texts, judging in stack.enter_context(closing(_judged(moderator, batches))):
            verdicts = judging.result()
            if write:
                write(batch, VerdictColumns(verdicts))
            else:
                _print_verdicts(verdicts)
            rows += len(texts)
            flagged += int(verdicts.flagged.sum())
            textless += texts.count("")
            counts = f"{rows:,} rows, {flagged:,} flagged"
            progress.update(task, completed=table.progress, description=counts)
        if write and not rows:
            header = pa.table([pa.array([], pa.string())] * len(table.columns), table.columns)
            write(RowBatch(table.name, np.arange(0), header), VerdictColumns(moderator.judge([])))
    if textless:
        print(f"{table.name}: {textless:,} of {rows:,} rows have no {column!r}.", file=sys.stderr)
    if output_path:
        print(f"Wrote {output_path}: {flagged:,} of {rows:,} rows flagged.", file=sys.stderr)


@contextmanager
def _stoppable() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, so no partial file stays, and neither shows a traceback."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except SystemError as error:
        # Numba wraps an exception that a signal raises while a kernel is returning.
        root: BaseException = error
        while root.__cause__:
            root = root.__cause__
        if isinstance(root, KeyboardInterrupt | SystemExit):
            raise root from None
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def _read_ahead(table: Table, column: str) -> Generator[tuple[RowBatch, list[str]], None, None]:
    batches = ((batch, batch.texts(column)) for batch in table)
    if not table.reader.file.file.seekable():
        # A thread that waits on a pipe could not be stopped by Ctrl-C.
        yield from batches
        return
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while ready := coming.result():
            coming = reader.submit(next, batches, None)
            yield ready


def _judged(
    moderator: Moderator, batches: Iterator[tuple[RowBatch, list[str]]]
) -> Generator[tuple[RowBatch, list[str], Future[Verdicts]], None, None]:
    """Hands a batch over once the next is being scored. Writing stays with the caller's thread."""
    waiting = []
    with ThreadPoolExecutor(1) as scorer:
        try:
            for batch, texts in batches:
                waiting.append((batch, texts, scorer.submit(moderator.judge, texts)))
                if len(waiting) > 1:
                    yield waiting.pop(0)
        except HushwireError:
            yield from waiting  # The batch before a faulty row still gets its verdicts.
            raise
        yield from waiting


def _progress_bar(printing: bool) -> Progress:
    return Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        # Verdicts that scroll up the same terminal would tear the bar.
        disable=not sys.stderr.isatty() or (printing and sys.stdout.isatty()),
    )
