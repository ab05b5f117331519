"""Parquet, a few thousand rows at a time whatever the size of its row groups."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from hushwire.errors import HushwireError
from hushwire.files.batch import ColumnBatch
from hushwire.files.source import BLOCK_BYTES, Source

_BATCH_ROWS = 4096


class ParquetReader:
    def __init__(self, source: Source, stack: ExitStack) -> None:
        self._name = source.name
        file: IO[bytes] = source.file
        if source.gzipped or not file.seekable():
            # The format keeps its index at the end.
            file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            file.writelines(iter(source.raw, b""))
        with self._explained():
            self._file = pyarrow.parquet.ParquetFile(
                file, buffer_size=BLOCK_BYTES, pre_buffer=False
            )
        self.schema = self._file.schema_arrow
        self.columns = [name.strip() for name in self.schema.names]
        self.empty_rows = 0
        self._done = 0

    @property
    def progress(self) -> float:
        return self._done / max(int(self._file.metadata.num_rows), 1)

    def __iter__(self) -> Iterator[ColumnBatch]:
        with self._explained():
            for part in self._file.iter_batches(_BATCH_ROWS, use_threads=False):
                rows = np.arange(self._done + 1, self._done + 1 + len(part))
                self._done += len(part)
                cells = pa.table(part).rename_columns(self.columns)
                batch = ColumnBatch(self._name, rows, cells).without_empty_rows()
                self.empty_rows += len(rows) - len(batch)
                yield from batch.pieces()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise HushwireError(f"{self._name} is damaged, or is not Parquet: {error}") from None
