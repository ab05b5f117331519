"""Plain text, one comment a line."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushwire.files.batch import ColumnBatch
from hushwire.files.source import Source, positions, strings


class LinesReader:
    def __init__(self, source: Source) -> None:
        self.columns = ["text"]
        self.empty_rows = 0
        self._source = source

    def __iter__(self) -> Iterator[ColumnBatch]:
        done = 0
        while block := self._source.block():
            lines = split_lines(block)
            rows = np.arange(done + 1, done + 1 + len(lines))
            done += len(lines)
            batch = ColumnBatch(self._source.name, rows, pa.table({"text": lines}))
            batch = batch.without_empty_rows()
            self.empty_rows += len(rows) - len(batch)
            yield from batch.pieces()


def split_lines(block: bytes) -> pa.Array:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not block.endswith(b"\n"):
        block += b"\n"
    return pc.ascii_rtrim(strings(block, np.append(0, positions(block, "\n") + 1)), "\n")


def join_lines(*parts: pa.Array | str) -> pa.Buffer:
    """For each row, its parts and a line break, all in one buffer."""
    lines = pc.binary_join_element_wise(*parts, "\n", "")
    if isinstance(lines, pa.ChunkedArray):
        lines = lines.combine_chunks()
    _, offsets, characters = lines.buffers()
    return characters[: int(np.frombuffer(offsets, np.int32)[len(lines)])]
