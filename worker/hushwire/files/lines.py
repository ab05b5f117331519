"""Plain text, one comment a line, and conversions between lines and Arrow's strings."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushwire.files.input import positions, strings
from hushwire.files.rows import TableReader


class LinesReader(TableReader):
    def parse(self) -> Iterator[pa.Table]:
        return (pa.table({"text": split_lines(block)}) for block in self.file.blocks())


def split_lines(block: bytes) -> pa.Array:
    """The lines of a block that ends with a line break."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return pc.ascii_rtrim(strings(block, np.append(0, positions(block, "\n") + 1)), "\n")


def join_lines(*parts: pa.Array | str) -> pa.Buffer:
    """For each row, its parts and a line break, all in one buffer."""
    lines = pc.binary_join_element_wise(*parts, "\n", "")
    if isinstance(lines, pa.ChunkedArray):
        lines = lines.combine_chunks()
    _, offsets, characters = lines.buffers()
    return characters[: int(np.frombuffer(offsets, np.int32)[len(lines)])]
