"""Many comments in one buffer of UTF-8, made by one call."""

from collections.abc import Sequence

import numpy as np
from msgspec import msgpack

from hushwire.arrays import Bytes, Indices
from hushwire.text.compiled import kernel


def pack(texts: Sequence[str]) -> tuple[Bytes, Indices, Indices]:
    """The buffer, and each comment's start and size in it.

    MessagePack's encoder is ten times as fast as encoding and joining the comments in Python.
    """
    try:
        packed = msgpack.encode(list(texts))
    except (UnicodeEncodeError, TypeError):  # A lone surrogate, or a subclass of str.
        packed = msgpack.encode([text.encode("utf-8", "surrogatepass") for text in texts])
    buffer = np.frombuffer(packed, np.uint8)
    return buffer, *_places(buffer, len(texts))


@kernel
def _places(buffer: Bytes, count: int) -> tuple[Indices, Indices]:
    starts, sizes = np.empty(count, np.int64), np.empty(count, np.int64)
    at = 1 if count < 16 else 3 if count < 65536 else 5
    for row in range(count):
        tag = int(buffer[at])
        # A short string has its size in its tag. Others have 1, 2 or 4 bytes of size after it.
        size = tag & 31 if tag < 0xC0 else 0
        digits = 0 if tag < 0xC0 else 1 << (tag - (0xD9 if tag >= 0xD9 else 0xC4))
        for digit in range(digits):
            size = size << 8 | buffer[at + 1 + digit]
        starts[row], sizes[row] = at + 1 + digits, size
        at += 1 + digits + size
    return starts, sizes


@kernel
def to_code_points(buffer: Bytes, comments: Indices, places: Indices) -> Indices:
    """Turn places in comments from bytes into code points. `comments` has the start of each's own.

    It is quickest if the places in one comment are together and in order.
    """
    converted = np.empty(len(places), np.int64)
    byte = count = 0
    for at in range(len(places)):
        if at and (comments[at] != comments[at - 1] or places[at] < byte):
            byte = count = 0
        passed = buffer[comments[at] + byte : comments[at] + places[at]]
        for next_byte in range(len(passed)):
            count += (passed[next_byte] & 0xC0) != 0x80
        converted[at], byte = count, places[at]
    return converted
