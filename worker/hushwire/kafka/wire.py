"""Kafka's record format for single records: what the worker publishes, and the headers it reads."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from kafka.record.util import decode_varint, encode_varint

Headers = Sequence[tuple[bytes, bytes | None]]
Message = tuple[bytes | None, bytes | None, Headers]  # key, value, headers

# A batch's header, and the most that one record's length, timestamp and offset can add.
BATCH_OVERHEAD = 61
RECORD_OVERHEAD = 12


@lru_cache(maxsize=1 << 14)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)


def _sized(data: bytes | None) -> bytes:
    return b"\x01" if data is None else _varint(len(data)) + data


def encode(message: Message) -> bytes:
    """The part of a record that does not depend on its place in a batch."""
    key, value, headers = message
    if not headers:
        return b"".join((_sized(key), _sized(value), b"\x00"))
    pairs = [_sized(name) + _sized(content) for name, content in headers]
    return b"".join((_sized(key), _sized(value), _varint(len(pairs)), *pairs))


def pack(encoded: Iterable[bytes], max_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Join records into bodies of batches that stay within `max_bytes`. Yields count and body."""
    parts: list[bytes] = []
    count, size = 0, BATCH_OVERHEAD
    for record in encoded:
        if count and size + len(record) + RECORD_OVERHEAD > max_bytes:
            yield count, b"".join(parts)
            parts, count, size = [], 0, BATCH_OVERHEAD
        # No attributes, the batch's own timestamp, and the next offset.
        place = b"\x00\x00" + _varint(count)
        parts += (_varint(len(place) + len(record)), place, record)
        count += 1
        size += len(record) + RECORD_OVERHEAD
    if count:
        yield count, b"".join(parts)


def read_headers(data: bytes) -> Headers:
    """Names stay bytes: the broker does not check that they are UTF-8."""
    count, at = decode_varint(data, 0)
    parts: list[bytes | None] = []
    for _ in range(2 * count):
        size, at = decode_varint(data, at)
        parts.append(None if size < 0 else data[at : at + size])
        at += max(size, 0)
    return [(name or b"", content) for name, content in zip(parts[::2], parts[1::2], strict=True)]
