"""An output topic as lines for a person to read."""

import json
from collections.abc import Iterator
from contextlib import closing

from kafka import errors

from hushwire.errors import HushwireError
from hushwire.settings import Settings
from hushwire.stream.clients import connect_admin
from hushwire.stream.intake import open_consumer
from hushwire.stream.outputs import OMITTED, REASON, SOURCE
from hushwire.stream.records import Consumed, Envelope
from hushwire.stream.topics import offsets_at, usable

_SHOWN_CHARACTERS = 400


def tail(settings: Settings, dead_letters: bool, last: int, follow: bool) -> Iterator[str]:
    """The `last` offsets of each partition, and with `follow` whatever comes after."""
    topic = settings.output.dead_letter_topic if dead_letters else settings.output.flagged_topic
    try:
        for envelope, value in _records(settings, topic, last, follow):
            yield show(envelope, value)
    except errors.KafkaError as error:
        raise HushwireError(f'cannot read the topic "{topic}": {error}') from None


def _records(
    settings: Settings, topic: str, last: int, follow: bool
) -> Iterator[tuple[Envelope, bytes | None]]:
    with connect_admin(settings.kafka) as admin:
        if not (found := usable(admin, [topic], "READ")):
            raise HushwireError(f'the topic "{topic}" does not exist. `hushwire run` creates it.')
        starts, ends = offsets_at(admin, found, end=False), offsets_at(admin, found, end=True)
    consumer, fetcher = open_consumer(settings.kafka)
    with closing(consumer):
        consumer.assign(list(ends))
        for partition, end in ends.items():
            consumer.seek(partition, max(starts[partition], end - last))
        while follow or any((at or 0) < ends[tp] for tp, (at, _) in fetcher.progress().items()):
            if runs := [run for own in consumer.poll(500).values() for run in own]:
                records = Consumed(runs)
                rows = records.timestamps.argsort(kind="stable").tolist()
                values = [records.values[row] for row in rows]
                yield from zip(records.envelopes(rows), values, strict=True)


def show(envelope: Envelope, value: bytes | None) -> str:
    """A heading and an indented line. Nothing in a record can add a line or steer the terminal."""
    headers = {name: _text(content) for name, content in envelope.headers}
    if value is None:
        heading, body = "deleted", f"key {_text(envelope.key)}"
    elif REASON in headers:
        heading = f"dead letter  {headers[REASON]}  {headers.get(SOURCE, '')}"
        body = f"(value left out: {headers[OMITTED]})" if OMITTED in headers else _text(value)
    else:
        heading, body = _verdict(value)
    return f"{_harmless(heading)}\n    {_harmless(body)}"


def _verdict(value: bytes) -> tuple[str, str]:
    try:
        record = json.loads(value)
        scores = " ".join(f"{label}={record['scores'][label]:.2f}" for label in record["labels"])
        heading = [record["decided_at"], record["action"], f"id={record['id']}", scores]
        return "  ".join([*heading, f"({record['reason']})"]), str(record.get("text", "(no text)"))
    except (ValueError, KeyError, TypeError, RecursionError):
        return "not a verdict", _text(value)


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="backslashreplace")


def _harmless(text: str) -> str:
    shown = text[:_SHOWN_CHARACTERS] + ("…" if len(text) > _SHOWN_CHARACTERS else "")
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in shown)
