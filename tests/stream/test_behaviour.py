"""What the worker does with each kind of record, in both delivery modes."""

import json
from decimal import Decimal
from pathlib import Path

import jsonschema
import pytest
from kafka import TopicPartition

from hushwire.errors import HushwireError
from tests.stream.rig import ABUSE, KIND, Spied, comment, eventually, fast

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/flagged.schema.json").read_text())
LIMIT = 1_048_588


def note(letter, name="reason"):
    return dict(letter.headers)[f"hushwire.{name}"].decode()


def breaking(breaks):
    """The real model, except that it raises on the texts that `breaks` picks."""

    def spy(texts):
        for text in filter(breaks, texts):
            raise ValueError(f"cannot score {text}")

    return Spied(spy)


def test_flagged_topic_holds_exactly_what_the_moderator_flags(either):
    texts = [f"{[ABUSE, KIND, 'shut up, moron', 'see page'][n % 4]} {n}" for n in range(400)]
    trace = [("traceparent", b"00-1-2-01"), ("cookie", b"private")]
    either.send(
        *({"value": comment(n, t), "key": b"%d" % n, "headers": trace} for n, t in enumerate(texts))
    )
    worker = either.drain()

    expected = {n: v for n, v in enumerate(fast().check_all(texts)) if v.flagged}
    records, source = either.read(either.flagged), either.source(0)
    assert [int(record.key) for record in records] == list(expected)
    for record in records:
        flagged, number = json.loads(record.value), int(record.key)
        assert (flagged["id"], flagged["text"]) == (number, texts[number])
        assert flagged["scores"] == pytest.approx(dict(expected[number].scores), abs=1e-4)
        assert flagged["source"] == source | {"offset": number}
        assert record.headers == trace[:1]
    jsonschema.validate(flagged, SCHEMA)
    assert worker.count("comments_total", "review") == len(expected) > 0
    assert worker.count("comments_total", "allow") == 400 - len(expected) > 0
    assert either.committed() == 400
    assert either.drain().count("comments_total", "review") == 0


def test_no_record_stops_the_worker_or_changes_anothers_result(either):
    bad = {
        b'{"id": "a", "text": null}': '"text"',
        b'{"id": "a", "text": 5}': '"text"',
        b'{"id": "a"}': '"text"',
        b"[1]": '"text"',
        b'{"id": "a", "text": "you idi': "not valid JSON",
        b"": "not valid JSON",
        b'{"text": "you idiot \xff\xfe"}': "not UTF-8",
        b"\x00\x00\x00\x00\x07\x12you idiot": "schema registry",
        b"[" * 100_000 + b"]" * 100_000: "nested too deeply",
    }
    good = [
        b'{"id": 7, "text": "you idiot", "extra": {"a": [1]}}',
        b'{"id": 12345678901234567890123, "text": "you idiot", "price": 1.10}',
        b'{"text": "you idiot"}',
        b'{"id": "cut", "text": "you idiot \\ud83d", "price": 0.1000000000000000000001}',
        comment("long", "The article is about rivers. " * 31_000 + "You are a fucking idiot."),
    ]
    letters = [{"value": value, "key": b"k", "headers": [("h", b"\xff")]} for value in bad]
    either.send(good[0], *letters, comment("a", ""), {"key": b"gone", "value": None}, *good[1:])
    worker = either.drain(output={"fields": ["price"]})

    flagged = [json.loads(r.value, parse_float=Decimal) for r in either.read(either.flagged)]
    assert [record["id"] for record in flagged] == [7, 12345678901234567890123, None, "cut", "long"]
    assert [str(record["fields"].get("price")) for record in flagged[:4]] == [
        "None", "1.10", "None", "0.1000000000000000000001",
    ]  # fmt: skip
    assert flagged[0]["fields"] == {}
    assert flagged[3]["text"] == "you idiot \ufffd"
    for offset, (letter, value) in enumerate(zip(either.read(either.dead), bad, strict=True), 1):
        assert (letter.key, letter.value, letter.headers[0]) == (b"k", value, ("h", b"\xff"))
        assert bad[value] in note(letter)
        assert json.loads(note(letter, "source"))["offset"] == offset
    counts = [
        worker.count("comments_total", name) for name in ("allow", "tombstone", "dead_letter")
    ]
    assert counts == [1, 1, len(bad)]


def test_a_record_near_the_size_limit_is_reported_without_its_text(either):
    huge = comment("huge", (f"{ABUSE}. " * 50_000)[: LIMIT - 120])
    either.send(huge, huge[:-1], comment("after"))
    worker = either.drain()

    short, after = either.values()
    assert (short["id"], short["action"], short["truncated"]) == ("huge", "review", True)
    assert short["scores"]["toxic"] > 0.5
    assert "text" not in short
    assert after["text"] == ABUSE
    jsonschema.validate(short, SCHEMA)
    [letter] = either.read(either.dead)
    assert (letter.value, note(letter, "omitted")) == (b"", "too large")
    assert worker.count("truncated_outputs_total") == 2


def test_a_limit_lowered_under_a_running_worker_loses_nothing(either):
    with either.worker().running() as worker:
        eventually(lambda: worker.health.ready)
        either.configure(either.flagged, max_message_bytes=5000)
        either.send(*map(comment, range(50)), comment(50, f"{ABUSE}. " * 500))
        eventually(lambda: worker.count("comments_total", "review") == 51)
    records = {record["id"]: record for record in either.values()}
    assert [number for number in range(51) if "text" not in records[number]] == [50]


def test_every_codec_is_read_and_an_aborted_transaction_is_not(either):
    codecs = ["gzip", "lz4", "snappy", "zstd"]
    for codec in codecs:
        either.send(comment(codec, f"{ABUSE} " * 50), compression_type=codec)
    with either.producer(transactional_id=either.input) as producer:
        producer.init_transactions()
        for name in ("aborted", "committed", "aborted"):
            producer.begin_transaction()
            producer.send(either.input, comment(name)).get(30)
            producer.abort_transaction() if name == "aborted" else producer.commit_transaction()
    either.drain()
    assert either.ids() == [*codecs, "committed"]
    assert either.committed() == 10


def test_a_tombstone_reaches_compacted_outputs_in_order(either):
    either.create(either.flagged, cleanup_policy="compact")
    either.send({"key": b"k", "value": comment(1)}, {"key": b"k", "value": None}, comment(2))
    either.drain()
    kept = [(record.key, record.value is None) for record in either.read(either.flagged)]
    by_source = "{topic}/{topic_id}/0/2".format(**either.source(2)).encode()
    assert kept == [(b"k", False), (b"k", True), (by_source, False)]
    assert either.read(either.dead) == []


def test_verdict_topic_answers_for_every_comment_and_text_can_be_kept_out(either):
    either.send(comment(1), comment(2, KIND), b'{"id": 3, "body": "you are a stupid idiot"}')
    either.drain(output={"verdict_topic": either.verdicts, "include_text": False})

    verdicts = either.values(either.verdicts)
    assert [(v["id"], v["action"]) for v in verdicts] == [
        (1, "review"),
        (2, "allow"),
        (3, "review"),
    ]
    assert verdicts[2]["reason"] == "unscored"
    for verdict in verdicts:
        jsonschema.validate(verdict, SCHEMA)
    published = [*either.read(either.flagged), *either.read(either.dead)]
    assert len(published) == 2
    assert "idiot" not in repr([published, verdicts])


def test_a_comment_that_breaks_the_model_is_dead_lettered_alone(either, caplog):
    either.send(*(comment(n, "poison pill" if n == 13 else ABUSE) for n in range(40)))
    either.drain(breaking(lambda text: "poison" in text))
    assert either.ids() == [n for n in range(40) if n != 13]
    [letter] = either.read(either.dead)
    assert (letter.value, note(letter, "code")) == (comment(13, "poison pill"), "scoring_failed")
    assert "poison" not in repr([letter.headers, [vars(record) for record in caplog.records]])


def test_a_model_that_fails_on_everything_stops_the_worker_with_nothing_committed(either):
    either.send(comment(1), comment(2))
    broken = False
    worker = either.worker(breaking(lambda _: broken))
    broken = True
    with pytest.raises(HushwireError, match="fails on ordinary comments"):
        worker.worker.run()
    assert (either.committed(), either.read(either.dead)) == (0, [])


def test_nothing_is_committed_while_an_output_refuses_and_then_it_recovers(either):
    worker = either.worker()
    with worker.running():
        eventually(lambda: worker.health.ready and worker.lag())
        either.configure(either.flagged, max_message_bytes=100)
        either.send(b"junk", *map(comment, range(100)))
        eventually(lambda: worker.count("retries_total") >= 3)
        assert either.committed() <= 1
        assert worker.health.live
        either.configure(either.flagged, max_message_bytes=LIMIT)
        eventually(lambda: worker.count("comments_total", "review") == 100)
    assert either.ids() == list(range(100))
    assert all("text" in record for record in either.values())
    assert either.committed() == 101


def test_records_that_retention_took_are_counted_and_the_rest_are_read(either, caplog):
    either.send(comment(0))
    either.drain()
    either.send(*map(comment, range(1, 10)))
    with either.admin() as admin:
        admin.delete_records({TopicPartition(either.input, 0): 7})
    worker = either.drain(kafka={"start": "latest"})
    assert either.ids() == [0, 7, 8, 9]
    assert worker.count("records_lost_total") == 6
    assert "retention deleted records" in caplog.text


def test_partitions_change_hands_under_load_with_nothing_lost_or_repeated(either):
    topic = f"{either.name}.wide"
    either.create(topic, partitions=4)
    first, second = (either.worker(input={"topics": topic}) for _ in range(2))
    sent = 0

    def feeding(condition):
        nonlocal sent
        for _ in range(4):
            producer.send(topic, comment(sent), partition=sent % 4)
            sent += 1
        return condition

    with either.producer() as producer, first.running():
        eventually(lambda: feeding(len(first.lag()) == 4))
        with second.running():
            eventually(lambda: feeding(len(first.lag()) == len(second.lag()) == 2))
            eventually(lambda: feeding(second.count("comments_total", "review") > 10))
        eventually(lambda: feeding(len(first.lag()) == 4))
        eventually(lambda: either.committed() == sent)
    assert sorted(either.ids()) == list(range(sent))
