"""An output topic as lines for a person to read."""

import json
import math
from collections.abc import Iterator
from contextlib import closing

from hushwire.errors import HushwireError
from hushwire.kafka.admin import Admin
from hushwire.kafka.errors import RequestError
from hushwire.kafka.reader import Reader
from hushwire.kafka.records import Envelope
from hushwire.settings import Settings
from hushwire.stream.messages import OMITTED, REASON, SOURCE

_SHOWN_CHARACTERS = 400


def tail(settings: Settings, dead_letters: bool, last: int, follow: bool) -> Iterator[str]:
    """The `last` offsets of each partition, and with `follow` whatever comes after."""
    topic = settings.output.dead_letter_topic if dead_letters else settings.output.flagged_topic
    try:
        with Admin(settings.kafka) as admin:
            if not (found := admin.find([topic], "READ")):
                raise HushwireError(
                    f'the topic "{topic}" does not exist. `hushwire run` creates it.'
                )
            starts, ends = admin.bounds(found)
        starts = {partition: max(starts[partition], end - last) for partition, end in ends.items()}
        with closing(Reader(settings.kafka)) as reader:
            for records in reader.read(starts, None if follow else ends, patience=math.inf):
                entries = [show(*record) for record in records]
                yield from (entries[row] for row in records.timestamps.argsort(kind="stable"))
    except RequestError as error:
        raise HushwireError(f'cannot read the topic "{topic}": {error}') from None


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
        # A label that a phrase gave may have no score.
        scores = {label: f"={score:.2f}" for label, score in record["scores"].items()}
        labels = " ".join(label + scores.get(label, "") for label in record["labels"])
        heading = [record["decided_at"], record["action"], f"id={record['id']}", labels]
        if "priority" in record:
            heading.append(f"priority={record['priority']:.2f}")
        return "  ".join([*heading, f"({record['reason']})"]), str(record.get("text", "(no text)"))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return "not a verdict", _text(value)


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="backslashreplace")


def _harmless(text: str) -> str:
    shown = text[:_SHOWN_CHARACTERS] + ("…" if len(text) > _SHOWN_CHARACTERS else "")
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in shown)
