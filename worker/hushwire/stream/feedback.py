"""The feedback topic: moderators' decisions and deletions, which retraining learns from."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from kafka import errors
from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from hushwire.errors import HushwireError, explain
from hushwire.schema import Schema
from hushwire.settings import Settings
from hushwire.stream.clients import REQUEST_MS, UnavailableError, connect, connect_admin
from hushwire.stream.intake import open_consumer
from hushwire.stream.producer import BulkProducer
from hushwire.stream.records import Consumed, Envelope
from hushwire.stream.topics import offsets_at, usable

_STALLED_SECONDS = 30


class Feedback(Schema):
    """A decision on a comment, or its deletion. docs/feedback.schema.json says the same."""

    # A moderation tool may add who decided, and when.
    model_config = ConfigDict(extra="ignore", serialize_by_alias=True)

    version: Literal[1] = Field(default=1, alias="schema")
    id: str = Field(min_length=1)
    text: str = ""
    labels: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    deleted: bool = False

    @field_validator("id", mode="before")
    @classmethod
    def _spelled(cls, value: object) -> object:
        return str(value) if type(value) is int else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if not self.deleted and not (self.text.strip() and self.labels):
            raise ValueError("a decision needs a text and at least one label")
        return self

    def encode(self) -> bytes:
        """A deletion is a record and no tombstone, so that compaction keeps it."""
        return json.dumps(
            self.model_dump(exclude={"text", "labels"} if self.deleted else {"deleted"})
        ).encode()


class FeedbackWriter:
    """Connects on first use, and afresh after a failure. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._topic = settings, _topic(settings)
        self._lock = threading.Lock()
        self._producer: BulkProducer | None = None

    def write(self, *records: Feedback) -> None:
        """Returns once the broker has acknowledged them."""
        try:
            with self._lock:
                producer = self._producer = self._producer or self._connect()
                sends = [producer.send(self._topic, r.encode(), r.id.encode()) for r in records]
            for send in sends:
                send.get(2 * REQUEST_MS / 1000)
        except errors.MessageSizeTooLargeError:
            raise HushwireError(f'a decision is too large for the topic "{self._topic}".') from None
        except errors.KafkaError as error:
            self.close()
            raise UnavailableError(f'cannot write to the topic "{self._topic}": {error}') from None

    def close(self) -> None:
        with self._lock:
            if self._producer:
                self._producer.abandon()
            self._producer = None

    def _connect(self) -> BulkProducer:
        kafka = self._settings.kafka
        with connect_admin(kafka) as admin:
            if not usable(admin, [self._topic], "WRITE"):
                if self._settings.output.create_topics:
                    # Decisions never expire, and a deletion erases the text that came before it.
                    configs = {"cleanup.policy": "compact", "max.compaction.lag.ms": "86400000"}
                    shape = {"num_partitions": 1, "configs": configs}
                    admin.create_topics({self._topic: shape}, raise_errors=False)
                    admin.wait_for_topics([self._topic])
                else:
                    raise UnavailableError(f'the feedback topic "{self._topic}" does not exist.')
        patience = {"max_block_ms": REQUEST_MS, "delivery_timeout_ms": REQUEST_MS + 5000}
        return connect(
            BulkProducer, kafka, **patience | kafka.producer, acks="all", metrics_enabled=False
        )


@dataclass
class Decisions:
    """What a topic amounts to."""

    latest: dict[str, Feedback] = field(default_factory=dict)
    """By id, with none that was deleted."""
    deleted: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    """The place and the cause of each record that is neither."""


def read_feedback(settings: Settings) -> Decisions:
    """Read the topic from its start to its present end. A deletion is final."""
    found = Decisions()
    # By id, then partition: offsets order one partition, and only time orders two.
    newest: dict[str, dict[int, tuple[int, Feedback]]] = {}
    try:
        for envelope, timestamp, value in _records(settings):
            try:
                record = _parse(envelope.key, value)
            except (ValueError, RecursionError) as error:
                cause = explain(error) if isinstance(error, ValidationError) else "not JSON"
                place = f"partition {envelope.partition}, offset {envelope.offset}"
                found.faults.append(f"{place}: {cause}")
                continue
            if record.deleted:
                found.deleted.add(record.id)
            else:
                newest.setdefault(record.id, {})[envelope.partition] = timestamp, record
    except errors.KafkaError as error:
        raise UnavailableError(f'cannot read the topic "{_topic(settings)}": {error}') from None
    for name in sorted(newest.keys() - found.deleted):
        found.latest[name] = max(newest[name].values(), key=lambda pair: pair[0])[1]
    return found


def _parse(key: bytes | None, value: bytes | None) -> Feedback:
    if value is None:
        return Feedback(id=(key or b"").decode(errors="replace"), deleted=True)
    # Half an emoji is valid JSON, but no string to pydantic.
    fields = json.loads(value)
    if isinstance(fields, dict) and isinstance(text := fields.get("text"), str):
        fields["text"] = text.encode(errors="replace").decode()
    return Feedback.model_validate(fields)


def _topic(settings: Settings) -> str:
    if settings.feedback.topic is None:
        raise HushwireError("there is no feedback topic. Set feedback.topic.")
    return settings.feedback.topic


def _records(settings: Settings) -> Iterator[tuple[Envelope, int, bytes | None]]:
    topic = _topic(settings)
    with connect_admin(settings.kafka) as admin:
        if not (found := usable(admin, [topic], "READ")):
            raise HushwireError(f'the feedback topic "{topic}" does not exist.')
        starts, ends = offsets_at(admin, found, end=False), offsets_at(admin, found, end=True)
    consumer, fetcher = open_consumer(settings.kafka)
    with closing(consumer):
        consumer.assign(list(ends))
        for partition, start in starts.items():
            consumer.seek(partition, start)
        heard = time.monotonic()
        while any((at or 0) < ends[tp] for tp, (at, _) in fetcher.progress().items()):
            if runs := [run for own in consumer.poll(500).values() for run in own]:
                read = Consumed(runs)
                envelopes = read.envelopes(range(len(read.values)))
                yield from zip(envelopes, read.timestamps.tolist(), read.values, strict=True)
                heard = time.monotonic()
            elif time.monotonic() - heard > _STALLED_SECONDS:
                raise errors.KafkaTimeoutError("the broker stopped answering")
