"""The bulk fetch and produce, against the library's `poll` and `send` on a real broker."""

import random
from contextlib import closing
from dataclasses import replace

import pytest
from kafka import TopicPartition

from hushwire.kafka.admin import Admin
from hushwire.kafka.batches import BatchBuilder
from hushwire.kafka.errors import TooLargeError
from hushwire.kafka.reader import GroupReader, Reader
from hushwire.kafka.records import Envelope
from hushwire.kafka.writer import BatchWriter
from hushwire.settings import Settings
from tests.stream.rig import eventually

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]


def messages(count=300):
    """Keys and values that are null, empty or long, with and without headers."""
    draw = random.Random(0)
    made = []
    for n in range(count):
        key = draw.choice([None, b"", b"user-%d" % draw.randrange(20), draw.randbytes(n % 200)])
        values = [b"", draw.randbytes(9), b"long " * n] + [None] * (key is not None)
        headers = draw.choice([[], [("b3", b"")], [("é", draw.randbytes(n)), ("é", b"again")]])
        made.append({"key": key, "value": draw.choice(values), "headers": headers})
    return made


def by_poll(rig, topic):
    return sorted(
        (each.partition, each.offset, each.timestamp, each.key, each.value, each.headers)
        for each in rig.read(topic)
    )


def in_bulk(kafka, topic, starts=None, ends=None):
    with Admin(kafka) as admin:
        first, last = admin.bounds(admin.find([topic], "READ"))
    with closing(Reader(kafka)) as reader:
        return sorted(
            (at.partition, at.offset, time, at.key, value, [(n.decode(), c) for n, c in at.headers])
            for records in reader.read(starts or first, ends or last)
            for (at, value), time in zip(records, records.timestamps.tolist(), strict=True)
        )


def batches_of(kafka, topic, sent):
    with Admin(kafka) as admin:
        builder = BatchBuilder(admin.describe(admin.find([topic], "WRITE"))[topic])
    for row, each in enumerate(sent):
        message = each["key"], each["value"], [(n.encode(), c) for n, c in each["headers"]]
        assert builder.offer(row, Envelope("source", 1, row, None, ()), message)
    return builder.build()


@pytest.mark.parametrize("codec", CODECS)
def test_fetching_gives_what_poll_gives(rig, kafka, codec):
    sent = [each | {"timestamp_ms": 4_000_000_000_000 - n} for n, each in enumerate(messages())]
    rig.configure(rig.input, message_timestamp_after_max_ms=2**62)
    rig.send(*sent, compression_type=codec)
    expected = by_poll(rig, rig.input)
    assert len(expected) == len(sent)
    assert in_bulk(kafka, rig.input) == expected


def test_reading_starts_and_ends_inside_a_batch(rig, kafka):
    rig.send(*({"value": b"%d" % n, "partition": 0} for n in range(20)), linger_ms=200)
    found = in_bulk(kafka, rig.input, {(rig.input, 0): 3}, {(rig.input, 0): 11})
    assert found == by_poll(rig, rig.input)[3:11]


def test_fetching_leaves_out_aborted_records_as_poll_does(rig, kafka):
    with (
        rig.producer(transactional_id=f"{rig.name}-a") as first,
        rig.producer(transactional_id=f"{rig.name}-b") as second,
    ):
        for producer in (first, second):
            producer.init_transactions()
        for kept, aborted in [(first, second), (second, first), (first, second)]:
            for producer in (first, second):
                producer.begin_transaction()
            for producer in [first, second] * 2:
                value = b"kept" if producer is kept else b"aborted"
                producer.send(rig.input, value, partition=0).get(30)
            aborted.abort_transaction()
            kept.commit_transaction()
    expected = by_poll(rig, rig.input)
    assert [record[4] for record in expected] == [b"kept"] * 6
    assert in_bulk(kafka, rig.input) == expected


@pytest.mark.parametrize("codec", CODECS)
def test_producing_stores_what_send_stores_and_where(rig, kafka, codec):
    sent = messages()
    rig.create(rig.flagged, 3, max_message_bytes=5000)
    # The library scatters records with no key. Ours follow the partition that they came from.
    placed = [each | {"partition": 1 if each["key"] is None else None} for each in sent]
    rig.send(*placed, compression_type=codec)
    options = {"compression_type": codec} if codec else {}
    with closing(BatchWriter(kafka.model_copy(update={"producer": options}))) as writer:
        assert not writer.send(batches_of(kafka, rig.flagged, sent))
    ours, theirs = (
        [record[:2] + record[3:] for record in by_poll(rig, topic)]
        for topic in (rig.flagged, rig.input)
    )
    assert ours == theirs
    assert (len(ours), {record[0] for record in ours}) == (len(sent), {0, 1, 2})


def test_a_transaction_shows_its_batches_and_offsets_only_if_it_commits(rig, kafka):
    settings = Settings(**rig.sections())
    rig.create(rig.flagged)
    with closing(GroupReader(settings.kafka, settings.input)) as reader:
        eventually(lambda: reader.poll() or reader.caught_up())
        for value in (b"abandoned", b"committed"):
            with closing(BatchWriter(kafka, rig.name)) as writer:
                writer.begin_transaction()
                sent = [{"key": None, "value": value, "headers": []}]
                assert not writer.send(batches_of(kafka, rig.flagged, sent))
                if value == b"committed":
                    writer.commit_transaction({(rig.input, 0): 7}, reader)
    assert [record.value for record in rig.read(rig.flagged)] == [b"committed"]
    with rig.admin() as admin:
        offsets = eventually(lambda: admin.list_group_offsets(rig.name)[rig.name])
    assert offsets[TopicPartition(rig.input, 0)].offset == 7


def test_a_batch_over_the_topics_limit_is_named(rig, kafka):
    batches = batches_of(kafka, rig.input, [{"key": None, "value": bytes(900), "headers": []}])
    rig.create(rig.flagged, 3, max_message_bytes=500)
    batches = [replace(batch, topic=rig.flagged) for batch in batches]
    with closing(BatchWriter(kafka)) as writer, pytest.raises(TooLargeError) as raised:
        writer.send(batches)
    assert (raised.value.topic, raised.value.size) == (rig.flagged, len(batches[0].body))
