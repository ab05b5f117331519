"""Scores a table from end to end, a few batches in memory at a time.

Arrow and the kernels release the GIL, so one batch is read and one written while a third is scored.
"""

import signal
import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from hushwire.errors import HushwireError
from hushwire.files.batch import Batch, ColumnBatch
from hushwire.files.highlight import action_of, highlighted
from hushwire.files.lines import join_lines
from hushwire.files.output import open_output
from hushwire.files.results import Results
from hushwire.files.table import Table
from hushwire.scoring.moderator import Moderator
from hushwire.scoring.verdicts import Verdicts


def score_texts(moderator: Moderator, texts: list[str]) -> None:
    """Print a verdict for each. A terminal first gets the comments, with their spans marked."""
    verdicts = moderator.judge(texts)
    if sys.stdout.isatty():
        for text, record in zip(texts, verdicts.records(np.arange(len(texts))), strict=True):
            Console().print(action_of(record), highlighted(text, record))
    _print_verdicts(verdicts)


def _print_verdicts(verdicts: Verdicts) -> None:
    sys.stdout.buffer.write(join_lines(*Results(verdicts).as_json()))
    sys.stdout.buffer.flush()


def score_table(moderator: Moderator, table: Table, output_path: Path | None) -> None:
    """Print a verdict for each row or, given a path, write the rows there with their verdicts."""
    column = table.text_column()
    rows = flagged = textless = 0
    with ExitStack() as stack:
        stack.enter_context(_stoppable())
        output = stack.enter_context(open_output(output_path, table)) if output_path else None
        progress = stack.enter_context(_progress_bar(printing=output is None))
        task = progress.add_task("", total=None if table.progress is None else 1)
        batches = stack.enter_context(closing(_read_ahead(table, column)))
        for batch, texts, verdicts in stack.enter_context(closing(_judged(moderator, batches))):
            if output:
                output.write(batch, Results(verdicts))
            else:
                _print_verdicts(verdicts)
            rows += len(texts)
            flagged += int(verdicts.flagged.sum())
            textless += texts.count("")
            counts = f"{rows:,} rows, {flagged:,} flagged"
            progress.update(task, completed=table.progress, description=counts)
        if output and not rows:
            output.write(_no_rows(table), Results(moderator.judge([])))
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


def _read_ahead(table: Table, column: str) -> Generator[tuple[Batch, list[str]], None, None]:
    batches = ((batch, batch.texts(column)) for batch in table)
    if not table.source.file.seekable():
        # A thread that waits on a pipe could not be stopped by Ctrl-C.
        yield from batches
        return
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while ready := coming.result():
            coming = reader.submit(next, batches, None)
            yield ready


def _judged(
    moderator: Moderator, batches: Iterator[tuple[Batch, list[str]]]
) -> Generator[tuple[Batch, list[str], Verdicts], None, None]:
    """Hands a batch over once the next is being scored. Writing stays with the caller's thread."""
    waiting: deque[Future[tuple[Batch, list[str], Verdicts]]] = deque()

    def judge(batch: Batch, texts: list[str]) -> tuple[Batch, list[str], Verdicts]:
        return batch, texts, moderator.judge(texts)

    with ThreadPoolExecutor(1) as scorer:
        try:
            for batch, texts in batches:
                waiting.append(scorer.submit(judge, batch, texts))
                if len(waiting) > 1:
                    yield waiting[0].result()
                    waiting.popleft()
        except HushwireError:
            # The batches before a faulty row still get their verdicts.
            yield from (future.result() for future in waiting)
            raise
        yield from (future.result() for future in waiting)


def _no_rows(table: Table) -> Batch:
    cells = pa.table([pa.array([], pa.string())] * len(table.columns), names=table.columns)
    return ColumnBatch(table.name, np.arange(0), cells)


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
