"""Record batches that inflate to far more than was fetched."""

import random
import tracemalloc
from types import SimpleNamespace

import pytest
from kafka import TopicPartition, codec
from kafka.record import default_records

from hushwire.kafka import inflating
from hushwire.kafka.records import Excerpt, Records
from hushwire.kafka.unpacking import FetchResponse
from tests.kafka.test_wire import log_of, read_all

CODECS = range(5)


def in_two_members(data):
    return codec.gzip_encode(data[:5000]) + codec.gzip_encode(data[5000:]) + bytes(3)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(inflating, "PART_BYTES", 1000)
    monkeypatch.setattr("hushwire.kafka.unpacking.PART_BYTES", 1000)
    monkeypatch.setattr(inflating, "MAX_RECORD_BYTES", 8000)
    monkeypatch.setattr(inflating, "_READ_BYTES", 97)


@pytest.mark.parametrize("compression", [*CODECS, "snappy in one block", "gzip in two members"])
def test_a_batch_in_parts_gives_every_record_from_any_offset(
    small_limits, monkeypatch, compression
):
    if compression == "snappy in one block":
        monkeypatch.setattr(default_records, "snappy_encode", codec.snappy.compress)
        compression = 2
    elif compression == "gzip in two members":
        monkeypatch.setattr(default_records, "gzip_encode", in_two_members)
        compression = 1
    draw = random.Random(0)
    values = [b"%d," % n * draw.choice([0, 1, 9, 300, 1900]) for n in range(200)]
    data = log_of([[(b"key", value, []) for value in values]] * 2, compression)
    for start in (0, 77, 199, 350):
        found = [(offset, value) for offset, _, _, value, _ in read_all(data, start, 7)]
        assert found == list(enumerate(values * 2))[start:]


@pytest.mark.parametrize("compression", CODECS)
def test_a_record_too_large_to_hold_keeps_its_place_its_key_and_its_start(
    small_limits, compression
):
    giant = b"start" + bytes(20_000)
    batch = [(b"k", giant, []), (b"k", b"between", []), (giant, b"", []), (None, giant, [])]
    found = read_all(log_of([batch, [(None, b"after", [])]], compression))
    assert [(offset, key, type(value)) for offset, _, key, value, _ in found] == [
        (0, b"k", Excerpt), (1, b"k", bytes), (2, None, Excerpt), (3, None, Excerpt),
        (4, None, bytes),
    ]  # fmt: skip
    assert [found[n][3][:5] for n in (0, 1, 3, 4)] == [b"start", b"betwe", b"start", b"after"]


@pytest.mark.parametrize(
    ("compression", "count"), [(1, 1), (2, 1), (3, 1), (4, 1), (3, 10_000), (4, 10_000)]
)
def test_memory_is_bounded_however_far_a_batch_inflates(compression, count):
    read_all(log_of([[(None, bytes(5 << 20), [])]], 4))  # Compiles the kernels.
    data = log_of([[(None, bytes(60_000_000 // count), [])] * count], compression)
    fetched, read = FetchResponse(0, TopicPartition("t", 0), SimpleNamespace(_buffer=data)), 0
    tracemalloc.start()
    try:
        while fetched:
            if part := fetched.take(10_000, 4 << 20):
                read += len(Records([part]).values)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert read == fetched.next_fetch_offset == count
    assert peak < 40_000_000


def test_millions_of_headers_are_not_unpacked():
    [(_, _, _, value, headers)] = read_all(log_of([[(None, b"v", [("h", b"x" * 9)] * 100_000)]], 4))
    assert (value, headers) == (b"v", [])
