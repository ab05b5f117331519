"""A file or pipe as blocks of whole UTF-8 lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from hushwire.arrays import Indices
from hushwire.errors import HushwireError

BLOCK_BYTES = 1 << 20
MAX_ROW_BYTES = 32 << 20
_OTHER_KINDS = {
    b"PK\x03\x04": "a workbook or zip archive. Save it as CSV UTF-8, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV UTF-8",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip",
    b"BZh91AY&SY": "compressed with bzip2. Unpack it, or use gzip",
}


class InputFile:
    """Reads each byte once and never seeks, so either `chunks` or `blocks` may be called, once."""

    def __init__(self, file: io.BufferedReader, name: str, encoding: str | None) -> None:
        self.name = name
        self.file = file
        self.gzipped = file.peek(2).startswith(b"\x1f\x8b")
        self._stream = gzip.GzipFile(fileobj=file) if self.gzipped else file
        self._encoding = encoding
        self._blocks = self._whole_lines()
        self.head = self._read()
        for magic, kind in _OTHER_KINDS.items():
            if self.head.startswith(magic):
                raise HushwireError(f"{name} is {kind}.")

    def chunks(self) -> Iterator[bytes]:
        """The content, unzipped but not decoded."""
        return chain([self.head], iter(self._read, b""))

    @cached_property
    def sample(self) -> bytes:
        """The first block, which `blocks` still includes."""
        return next(self._blocks, b"").removeprefix(codecs.BOM_UTF8)

    def blocks(self) -> Iterator[bytes]:
        """The content as UTF-8 without a byte-order mark. Each block ends with a line break."""
        return filter(None, chain([self.sample], self._blocks))

    def _read(self) -> bytes:
        try:
            return self._stream.read(BLOCK_BYTES)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise HushwireError(f"{self.name} is a damaged gzip file: {error}.") from None

    def _whole_lines(self) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self._encoding or "utf-8")()
        text, line = b"", 1
        for chunk in chain(self.chunks(), [b""]):
            last = len(chunk) < BLOCK_BYTES
            try:
                text += decoder.decode(chunk, last).encode() if self._encoding else chunk
            except UnicodeError:
                raise self._undecodable(self.name) from None
            # UTF-16 with no mark can pass for UTF-8, with a NUL beside every letter.
            if line == 1 and b"\0" in text[:2]:
                raise self._undecodable(self.name)
            if last and text and not text.endswith(b"\n"):
                text += b"\n"
            # A final carriage return may be half of a CRLF, so it waits for the next chunk.
            if end := text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1:
                block, text = text[:end], text[end:]
                try:
                    strings(block, np.array([0, end])).validate(full=True)
                except pa.ArrowInvalid:
                    line += block.decode(errors="replace").partition("\ufffd")[0].count("\n")
                    raise self._undecodable(f"{self.name}, line {line}") from None
                line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                yield block
            elif len(text) > MAX_ROW_BYTES:
                limit = MAX_ROW_BYTES >> 20
                raise HushwireError(f"{self.name}, line {line} is longer than {limit} MB.")

    def _undecodable(self, place: str) -> HushwireError:
        wide = self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        example = "utf-16" if wide else "utf-16-le" if b"\0" in self.head[:2] else "cp1252"
        return HushwireError(
            f"{place} is not {self._encoding or 'UTF-8'} text. Save it as UTF-8, "
            f"or name its encoding, as in --encoding {example}."
        )


def strings(block: bytes, offsets: Indices) -> pa.Array:
    """Slices of a block as an Arrow array, without copying."""
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(block)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def positions(block: bytes, character: str) -> Indices:
    return np.flatnonzero(np.frombuffer(block, np.uint8) == ord(character))
