"""The steps of Kafka's record format that would otherwise cost a Python loop a byte."""

import numpy as np

from hushwire.arrays import Bytes, Indices
from hushwire.text.compiled import kernel, step

# The columns that `scan_records` fills. A null key or value ends before it starts.
OFFSET, TIMESTAMP, KEY_START, KEY_END, VALUE_START, VALUE_END, END = range(7)
COLUMNS = 7


@step
def _varint(data: Bytes, at: int) -> tuple[int, int]:
    """A zigzag varint and the place after it, which is past the data if it is malformed."""
    value = shift = 0
    while 0 <= at < len(data) and shift < 64:
        byte = int(data[at])
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return ((value >> 1) & 0x7FFFFFFFFFFFFFFF) ^ -(value & 1), at
        shift += 7
    return 0, len(data) + 1


@kernel
def scan_records(data: Bytes, batches: Indices, table: Indices) -> bool:
    """Find the parts of each record in the joined bodies of record batches; False if malformed.

    A row of `batches` is: records, first offset, base timestamp, whether deltas add to it.
    """
    at = row = 0
    for batch in batches:
        for _ in range(batch[0]):
            length, at = _varint(data, at)
            end = at + length
            time_delta, at = _varint(data, at + 1)
            offset_delta, at = _varint(data, at)
            table[row, OFFSET] = batch[1] + offset_delta
            table[row, TIMESTAMP] = batch[2] + batch[3] * time_delta
            for column in (KEY_START, VALUE_START):
                size, at = _varint(data, at)
                table[row, column] = at
                table[row, column + 1] = at + size
                at += max(size, 0)
            if not 0 <= at < end <= len(data):
                return False
            table[row, END] = at = end
            row += 1
    return at == len(data)


@kernel
def whole_records(data: Bytes) -> tuple[int, int]:
    """How many whole records `data` begins with, and where the last of them ends."""
    count = end = 0
    while True:
        length, at = _varint(data, end)
        if not 0 < length <= len(data) - at:
            return count, end
        count, end = count + 1, at + length


@kernel
def hash_keys(data: Bytes, sizes: Indices) -> Indices:
    """Murmur2 of each of the joined keys, as Kafka's default partitioner computes it."""
    mix, low = 0x5BD1E995, 0xFFFFFFFF
    hashes = np.empty(len(sizes), np.int64)
    start = 0
    for row, size in enumerate(sizes):
        state = 0x9747B28C ^ size
        for at in range(start, start + size, 4):
            width = min(4, start + size - at)
            word = 0
            for place in range(width):
                word |= int(data[at + place]) << (8 * place)
            if width == 4:
                word = (word * mix) & low
                state = ((state * mix) ^ ((word ^ (word >> 24)) * mix)) & low
            else:
                state = ((state ^ word) * mix) & low
        state = ((state ^ (state >> 13)) * mix) & low
        hashes[row] = (state ^ (state >> 15)) & 0x7FFFFFFF
        start += size
    return hashes
