"""Parquet, a few thousand rows at a time whatever the size of its row groups."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from hushwire.errors import HushwireError
from hushwire.files.input import BLOCK_BYTES, InputFile
from hushwire.files.rows import RowBatch, TableReader

_BATCH_ROWS = 4096


class ParquetReader(TableReader):
    def __init__(self, file: InputFile, stack: ExitStack) -> None:
        seekable: IO[bytes] = file.file
        if file.gzipped or not seekable.seekable():  # The format keeps its index at the end.
            seekable = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            seekable.writelines(file.chunks())
        with _reporting_damage(file.name):
            self._parquet = pq.ParquetFile(seekable, buffer_size=BLOCK_BYTES, pre_buffer=False)
        self.total_rows = int(self._parquet.metadata.num_rows)
        super().__init__(file, [name.strip() for name in self._parquet.schema_arrow.names])

    def parse(self) -> Iterator[pa.Table]:
        for part in self._parquet.iter_batches(_BATCH_ROWS, use_threads=False):
            yield pa.table(part).rename_columns(self.columns)

    def __iter__(self) -> Iterator[RowBatch]:
        with _reporting_damage(self.file.name):
            yield from super().__iter__()


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise HushwireError(f"{name} is damaged, or is not Parquet: {error}") from None
