"""The bulk reader and writer, against kafka-python's own."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.errors import CorruptRecordError
from kafka.partitioner.default import murmur2
from kafka.record import MemoryRecords, MemoryRecordsBuilder

from hushwire.kafka import wire
from hushwire.kafka.kernels import COLUMNS, hash_keys, scan_records
from hushwire.kafka.records import Records
from hushwire.kafka.unpacking import FetchResponse

blobs = st.none() | st.binary(max_size=200)
headers = st.lists(st.tuples(st.text(max_size=5), blobs), max_size=3)
batches = st.lists(st.lists(st.tuples(blobs, blobs, headers), min_size=1, max_size=5), min_size=1)


def log_of(batches, codec=0, magic=2):
    data, offset = b"", 0
    for batch in batches:
        builder = MemoryRecordsBuilder(magic, codec, 1 << 30, offset=0 if magic == 2 else offset)
        for number, message in enumerate(batch, offset):
            builder.append(1_000_000 - number, *message)
        builder.close()
        built = bytes(builder.buffer())
        data += offset.to_bytes(8) + built[8:] if magic == 2 else built
        offset += len(batch)
    return data


def read_all(data, start=0, max_records=100, max_bytes=1 << 20):
    fetched, found = FetchResponse(start, TopicPartition("t", 0), MemoryRecords(data)), []
    while fetched:
        if run := fetched.take(max_records, max_bytes):
            assert len(run.table) <= max_records
            assert run.size <= max_bytes or len(run.table) == 1
            records = Records([run])
            envelopes = records.envelopes(range(len(run.table)))
            for at, value, time in zip(envelopes, records.values, records.timestamps, strict=True):
                named = [(name.decode(), content) for name, content in at.headers]
                found.append((at.offset, time, at.key, value, named))
            assert fetched.next_fetch_offset == found[-1][0] + 1
    return found


@given(
    batches, st.integers(0, 4), st.integers(0, 3), st.integers(1, 9), st.integers(1, 900), st.data()
)
def test_reads_what_the_library_reads(batches, codec, start, max_records, max_bytes, draws):
    data = log_of(batches, codec)
    data = data[: len(data) - draws.draw(st.integers(0, 60))]
    expected = [
        (record.offset, record.timestamp, record.key, record.value, record.headers)
        for batch in MemoryRecords(data)
        for record in batch
        if record.offset >= start
    ]
    assert read_all(data, start, max_records, max_bytes) == expected


def test_reads_the_format_from_before_record_batches():
    data = log_of([[(b"k", b"one"), (None, b"two")]], magic=1)
    assert read_all(data) == [(0, 1_000_000, b"k", b"one", []), (1, 999_999, None, b"two", [])]


def test_a_damaged_batch_is_never_read():
    with pytest.raises(CorruptRecordError):
        read_all(log_of([[(None, b"text")]]).replace(b"text", b"test"))


def test_a_small_fetch_that_inflates_is_opened_a_part_at_a_time():
    data = log_of([[(None, bytes(1 << 20))]] * 40, codec=4)
    fetched = FetchResponse(0, TopicPartition("t", 0), SimpleNamespace(_buffer=data))
    assert len(fetched.take(100, 1 << 30).data) < 6 << 20


@given(st.binary(max_size=60), st.integers(1, 3))
def test_scanning_any_bytes_stays_inside_them(data, count):
    table = np.zeros((count, COLUMNS), np.int64)
    if scan_records(np.frombuffer(data, np.uint8), np.array([[count, 0, 0, 1]]), table):
        assert table[:, 2:].max() <= len(data)


@given(batches, st.integers(100, 2000))
def test_writes_what_the_library_writes_within_the_limit(batches, limit):
    messages = [message for batch in batches for message in batch]
    encoded = [wire.encode((k, v, [(n.encode(), c) for n, c in h])) for k, v, h in messages]
    for count, body in wire.pack(encoded, limit):
        builder = MemoryRecordsBuilder(2, 0, 1 << 30)
        for _ in range(count):
            builder.append(5, *messages.pop(0))
        builder.close()
        assert builder.buffer()[wire.BATCH_OVERHEAD :] == body
        assert len(builder.buffer()) <= limit or count == 1
    assert not messages


@given(st.lists(st.binary(max_size=40), min_size=1))
def test_keys_hash_as_in_kafkas_partitioner(keys):
    hashes = hash_keys(
        np.frombuffer(b"".join(keys), np.uint8), np.array([len(key) for key in keys])
    )
    assert hashes.tolist() == [murmur2(key) & 0x7FFFFFFF for key in keys]
