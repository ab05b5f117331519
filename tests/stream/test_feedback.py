import json
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import jsonschema
import pytest
from kafka import KafkaProducer
from pydantic import ValidationError

from hushwire import HushwireError
from hushwire.kafka.admin import Admin
from hushwire.settings import load_settings
from hushwire.stream.feedback import Feedback, FeedbackWriter, read_feedback

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/feedback.schema.json").read_text())


@pytest.fixture
def settings(broker):
    return load_settings(
        kafka={"bootstrap_servers": broker.address}, feedback={"topic": f"feedback-{uuid4().hex}"}
    )


@pytest.mark.parametrize(
    ("record", "valid"),
    [
        ({"id": 7, "text": "hello", "labels": {"toxic": False}, "moderator": "m1"}, True),
        ({"schema": 1, "id": "c1", "text": "hello", "labels": {"toxic": 0.5}}, True),
        ({"id": "c1", "text": "hello", "should_flag": False}, True),
        ({"id": "c1", "text": "hello", "should_flag": None}, False),
        ({"id": "c1", "deleted": True}, True),
        ({"id": "c1", "deleted": False}, False),
        ({"id": "", "deleted": True}, False),
        ({"id": "c1", "text": " ", "labels": {"toxic": 1}}, False),
        ({"id": "c1", "text": "hello", "labels": {}}, False),
        ({"id": "c1", "text": "hello", "labels": {"toxic": 2}}, False),
        ({"schema": 2, "id": "c1", "deleted": True}, False),
        ({"text": "hello", "labels": {"toxic": 1}}, False),
    ],
)
def test_the_published_schema_and_the_reader_agree(record, valid):
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(record) == valid
    if valid:
        jsonschema.validate(json.loads(Feedback.model_validate(record).encode()), SCHEMA)
    else:
        with pytest.raises(ValidationError):
            Feedback.model_validate(record)


def test_toxic_alone_is_a_plain_yes_or_no_and_its_record_stays_as_it_was():
    stored = b'{"schema": 1, "id": "c1", "text": "hello", "labels": {"toxic": 0.0}}'
    record = Feedback.model_validate_json(stored)
    assert record.meaning() == ({}, 0) and record.encode() == stored
    assert record.model_copy(update={"should_flag": True}).meaning() == ({"toxic": 0}, 1)
    labels = {"toxic": 0, "threat": 0}
    assert Feedback(id="c1", text="hello", labels=labels).meaning() == (labels, None)


def test_the_latest_decision_wins_and_a_deletion_is_final(settings):
    def decision(name, toxic):
        return Feedback(id=name, text=f"about {name}", labels={"toxic": toxic})

    with closing(FeedbackWriter(settings)) as writer:
        writer.write(decision("a", 1), decision("b", 1), decision("a", 0))
        writer.write(Feedback(id="b", deleted=True), decision("b", 0))
        with pytest.raises(HushwireError, match="too large"):
            writer.write(Feedback(id="big", text="x" * 2_000_000, labels={"toxic": 0}))
        writer.write(decision("c", 1))
    found = read_feedback(settings)
    assert found.latest == {"a": decision("a", 0), "c": decision("c", 1)}
    assert (found.deleted, found.faults) == ({"b"}, [])


def test_records_from_other_producers_are_read_or_reported(settings, broker):
    topic = settings.feedback.topic
    with Admin(settings.kafka) as admin:
        admin.create([topic], 2, {})
    with closing(KafkaProducer(bootstrap_servers=broker.address)) as producer:
        for partition, time, key, value in [
            (0, 2000, None, b'{"id": 1, "text": "later \\ud83d", "labels": {"toxic": true}}'),
            (1, 1000, None, b'{"id": "1", "text": "earlier", "labels": {"toxic": false}}'),
            (0, 3000, b"2", None),
            (1, 3000, None, b"a secret"),
            (1, 3000, None, b'{"id": 3, "text": "a secret", "labels": {"toxic": 7}}'),
        ]:
            producer.send(topic, value, key, partition=partition, timestamp_ms=time).get(10)
    found = read_feedback(settings)
    assert [(r.id, r.text, r.labels) for r in found.latest.values()] == [
        ("1", "later ?", {"toxic": 1})
    ]
    assert found.deleted == {"2"}
    assert "offset 1: not JSON" in found.faults[0] and "labels.toxic" in found.faults[1]
    assert "secret" not in str(found.faults)


def test_a_missing_topic_is_an_error_and_not_an_empty_one(settings):
    with pytest.raises(HushwireError, match="does not exist"):
        read_feedback(settings)
