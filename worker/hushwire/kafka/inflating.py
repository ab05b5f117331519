"""Opening a record batch a part at a time, so that memory is bounded however far it inflates."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from kafka import codec
from kafka.errors import CorruptRecordError
from kafka.record.util import decode_varint, encode_varint

from hushwire.kafka import wire
from hushwire.kafka.kernels import whole_records

PART_BYTES = 4 << 20
MAX_RECORD_BYTES = 32 << 20
_READ_BYTES = 1 << 16
_GZIP, _GZIP_FIRST_BYTE = 16 + zlib.MAX_WBITS, 0x1F
_XERIAL, _XERIAL_HEADER_BYTES = b"\x82SNAPPY\x00", 16

_Pieces = Iterator[bytes | memoryview]
Part = tuple[int, bytes | bytearray | memoryview, bool]
"""How many records, their bytes, and whether they stand for one of over MAX_RECORD_BYTES."""


def parts_of(body: memoryview, compression: int, count: int) -> Iterable[Part]:
    """All `count` records of a batch. A part is about PART_BYTES at most, or one larger record."""
    if not compression and len(body) <= PART_BYTES:
        return [(count, body, False)]
    return _split(_INFLATE[compression](body), count)


def _split(pieces: _Pieces, count: int) -> Iterator[Part]:
    buffer = bytearray()
    while _fill(buffer, pieces, PART_BYTES):
        whole, end = whole_records(np.frombuffer(buffer, np.uint8, PART_BYTES))
        if not whole:
            length, start = decode_varint(buffer, 0)
            whole, end = 1, start + length
            if length <= 0:
                raise CorruptRecordError("a record has no length")
        if end > MAX_RECORD_BYTES:
            yield 1, _abridged(buffer), True
            while end > len(buffer):
                end -= len(buffer)
                buffer.clear()
                if not _fill(buffer, pieces, 1):
                    raise CorruptRecordError("a batch ends inside a record")
        else:
            _fill(buffer, pieces, end)
            yield whole, bytes(memoryview(buffer)[:end]), False
        del buffer[:end]
        count -= whole
    if count < 0:
        raise CorruptRecordError("a batch has more records than it says")
    if count or buffer:
        yield count, buffer, False


def _fill(buffer: bytearray, pieces: _Pieces, size: int) -> bool:
    """Inflate until the buffer holds `size` bytes. False if the batch ends first."""
    while len(buffer) < size:
        if (piece := next(pieces, None)) is None:
            return False
        buffer += piece
    return True


def _abridged(head: bytearray) -> bytes:
    """A record with the same offset, time and key, and as its value the rest of `head`."""
    _, start = decode_varint(head, 0)
    _, at = decode_varint(head, start + 1)
    _, at = decode_varint(head, at)
    place, key = bytes(head[start:at]), None
    size, at = decode_varint(head, at)
    if size < PART_BYTES // 2:
        key = bytes(head[at : at + size]) if size >= 0 else None
        _, at = decode_varint(head, at + max(size, 0))
    record, length = place + wire.encode((key, bytes(head[at:PART_BYTES]), ())), bytearray()
    encode_varint(len(record), length.append)
    return bytes(length) + record


def _plain(body: memoryview) -> _Pieces:
    return (body[at : at + _READ_BYTES] for at in range(0, len(body), _READ_BYTES))


def _gzip(body: memoryview) -> _Pieces:
    member = zlib.decompressobj(_GZIP)
    for rest in _plain(body):
        while rest:
            if member.eof:
                if rest[0] != _GZIP_FIRST_BYTE:
                    return  # The broker, too, ignores what follows the last member.
                member = zlib.decompressobj(_GZIP)
            yield member.decompress(rest, _READ_BYTES)
            rest = member.unused_data if member.eof else member.unconsumed_tail


def _snappy(body: memoryview) -> _Pieces:
    """A block can only be opened whole, but the format lets it grow at most 22 times."""
    if body[: len(_XERIAL)] != _XERIAL:
        yield codec.snappy.decompress(body)
        return
    end = _XERIAL_HEADER_BYTES
    while end < len(body):
        start = end + 4
        end = start + int.from_bytes(body[end:start])
        yield codec.snappy.decompress(body[start:end])


def _lz4(body: memoryview) -> _Pieces:
    context, ended = codec.lz4.create_decompression_context(), False
    while not ended:
        piece, used, ended = codec.lz4.decompress_chunk(context, body, max_length=_READ_BYTES)
        if not (piece or used):
            return
        body = body[used:]
        yield piece


def _zstd(body: memoryview) -> _Pieces:
    with codec.zstd.ZstdDecompressor().stream_reader(body, read_across_frames=True) as file:
        yield from iter(partial(file.read, _READ_BYTES), b"")


_INFLATE: list[Callable[[memoryview], _Pieces]] = [_plain, _gzip, _snappy, _lz4, _zstd]
