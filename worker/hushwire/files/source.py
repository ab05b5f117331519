"""A file or pipe as blocks of whole UTF-8 lines."""

import codecs
import gzip
import io
import zlib
from typing import IO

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


def strings(block: bytes, offsets: Indices) -> pa.Array:
    """Slices of a block as an Arrow array, without copying."""
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(block)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def positions(block: bytes, character: str) -> Indices:
    return np.flatnonzero(np.frombuffer(block, np.uint8) == ord(character))


class Source:
    """Undoes gzip, the encoding and a byte-order mark. Reads each byte once, and never seeks."""

    def __init__(self, file: io.BufferedReader, name: str, encoding: str | None) -> None:
        self.name = name
        self.file = file
        self.gzipped = file.peek(2).startswith(b"\x1f\x8b")
        self._stream: IO[bytes] | gzip.GzipFile = (
            gzip.GzipFile(fileobj=file) if self.gzipped else file
        )
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
        self._ahead = b""
        self._ahead = self.head = self.raw()
        self._pending = b""
        self._lines = 0
        self._started = self._ended = False
        self.had_bom = self.head.startswith(codecs.BOM_UTF8)
        for magic, kind in _OTHER_KINDS.items():
            if self.head.startswith(magic):
                raise HushwireError(f"{name} is {kind}.")

    def raw(self) -> bytes:
        """The next bytes, not decoded. Empty at the end."""
        ahead, self._ahead = self._ahead, b""
        try:
            return ahead or self._stream.read(BLOCK_BYTES)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise HushwireError(f"{self.name} is a damaged gzip file: {error}.") from None

    @property
    def exhausted(self) -> bool:
        return self._ended and not self._pending

    def block(self, unfinished: bytes = b"") -> bytes:
        """The next whole lines, after the `unfinished` row of the last block. Empty at the end."""
        lines = b""
        # Reading as much again as is carried over keeps a very long row linear in time.
        while not self.exhausted and len(lines) <= len(unfinished):
            lines += self._whole_lines()
        return unfinished + lines

    def peek(self) -> bytes:
        """The next block, left in place."""
        block = self.block()
        self.unread(block)
        return block

    def unread(self, lines: bytes) -> None:
        self._lines -= _count_lines(lines)
        self._pending = lines + self._pending

    def _whole_lines(self) -> bytes:
        text = self._pending
        end = _after_last_line(text)
        while not end and not self._ended:
            if len(text) > MAX_ROW_BYTES:
                raise HushwireError(
                    f"{self.name}, line {self._lines + 1} is longer than {MAX_ROW_BYTES >> 20} MB."
                )
            text += self._utf8()
            end = _after_last_line(text)
        end = len(text) if self._ended else end
        lines, self._pending = text[:end], text[end:]
        try:
            strings(lines, np.array([0, end])).validate(full=True)
        except pa.ArrowInvalid:
            bad = len(lines.decode(errors="replace").partition("\ufffd")[0].encode())
            raise self._undecodable(self._lines + lines.count(b"\n", 0, bad) + 1) from None
        self._lines += _count_lines(lines)
        return lines

    def _utf8(self) -> bytes:
        chunk = self.raw()
        self._ended = len(chunk) < BLOCK_BYTES
        if self._encoding:
            try:
                chunk = self._decoder.decode(chunk, self._ended).encode()
            except UnicodeError:
                raise self._undecodable() from None
        if not self._started:
            self._started = True
            # UTF-16 with no mark can pass for UTF-8, with a NUL beside every letter.
            if b"\0" in chunk[:2]:
                raise self._undecodable()
            return chunk.removeprefix(codecs.BOM_UTF8)
        return chunk

    def _undecodable(self, line: int | None = None) -> HushwireError:
        place = f"{self.name}, line {line}" if line else self.name
        wide = self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        example = "utf-16" if wide else "utf-16-le" if b"\0" in self.head[:2] else "cp1252"
        return HushwireError(
            f"{place} is not {self._encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
            f"encoding, as in --encoding {example}."
        )


def _count_lines(text: bytes) -> int:
    # Several times as fast as bytes.count.
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _after_last_line(text: bytes) -> int:
    # A final carriage return may be half of a CRLF.
    return text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
