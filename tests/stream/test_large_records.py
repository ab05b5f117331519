"""Padding a comment gains nothing: it is flagged, and the worker goes on."""

import json

import jsonschema
import pytest

from hushwire.scoring.moderator import MAX_TEXT_BYTES
from tests.stream.rig import ABUSE, KIND, comment
from tests.stream.test_behaviour import SCHEMA
from tests.stream.test_decoding import decode


def test_what_is_too_large_to_score_is_flagged_without_its_text(rig):
    rig.create(rig.flagged, max_message_bytes=4 << 20)  # The shortest of the texts would fit.
    values = [
        comment("just over", "a " * (MAX_TEXT_BYTES // 2 + 1)),
        json.dumps({"text": "a, " * 10_000_000, "id": "id comes last"}).encode(),
        comment("too large to hold", "a" * 40_000_000),
        comment("padded elsewhere", KIND, padding="a" * 40_000_000),
        comment("after"),
    ]
    roomy = {"max_request_size": 1 << 28, "batch_size": 1 << 28, "linger_ms": 300}
    rig.send(*({"key": b"k", "value": value} for value in values), compression_type="zstd", **roomy)
    worker = rig.drain(output={"verdict_topic": rig.verdicts})

    *unscored, after = flagged = rig.values()
    assert [each["id"] for each in flagged] == [json.loads(value)["id"] for value in values]
    for each in unscored:
        assert (each["action"], each["reason"], each["scores"]) == ("review", "unscored", {})
        assert not each.keys() & {"text", "truncated"}
        jsonschema.validate(each, SCHEMA)
    assert (after["text"], rig.values(rig.verdicts)[:4]) == (ABUSE, unscored)
    assert {record.key for record in rig.read(rig.flagged)} == {b"k"}
    assert (worker.count("comments_total", "review"), rig.read(rig.dead)) == (5, [])


@pytest.mark.parametrize(
    "padding", [b"[]," * 2_000_000 + b"[]]}", b"[" * 5_000_000, b'"' + b'\\"' * 2_500_000],
    ids=["crowded", "deep", "unended"],
)  # fmt: skip
def test_a_large_value_that_cannot_be_read_is_no_dead_letter(padding):
    decoded = decode(b'{"id": 7, "text": "hello", "padding": [' + padding)
    assert (decoded.faults, decoded.documents[0]["id"]) == ({}, 7)
    assert len(decoded.texts[0]) > MAX_TEXT_BYTES


def test_a_short_text_in_a_large_value_is_scored():
    assert decode(comment(1, image="a," * 3_000_000)).texts == [ABUSE]
