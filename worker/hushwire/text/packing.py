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
