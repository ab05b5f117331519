"""The feedback topic: moderators' decisions and deletions, which retraining learns from."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from hushwire.errors import HushwireError, explain
from hushwire.kafka.admin import Admin
from hushwire.kafka.errors import RequestError, TooLargeError, TopicSettingsError, UnavailableError
from hushwire.kafka.reader import Reader
from hushwire.kafka.records import Envelope
from hushwire.kafka.writer import Writer
from hushwire.schema import Schema
from hushwire.settings import Settings

log = logging.getLogger(__name__)


class Feedback(Schema):
    """A decision on a comment, or its deletion. docs/feedback.schema.json says the same."""

    # A moderation tool may add who decided, and when.
    model_config = ConfigDict(extra="ignore", serialize_by_alias=True)

    version: Literal[1] = Field(default=1, alias="schema")
    id: str = Field(min_length=1)
    text: str = ""
    labels: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    should_flag: bool | None = None
    """A plain yes or no: whether the comment should have been flagged."""
    deleted: bool = False

    @field_validator("id", mode="before")
    @classmethod
    def _spelled(cls, value: object) -> object:
        return str(value) if type(value) is int else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        decided = self.labels or self.should_flag is not None
        if not self.deleted and not (self.text.strip() and decided):
            raise ValueError("a decision needs a text, and `should_flag` or at least one label")
        return self

    def meaning(self) -> tuple[dict[str, float], float | None]:
        """The labels that it states, and its plain yes or no.

        Tools made for Perspective have only `toxic` to say yes or no with, so that label alone is
        taken for one.
        """
        if self.should_flag is not None:
            return self.labels, float(self.should_flag)
        if self.labels.keys() == {"toxic"}:
            return {}, self.labels["toxic"]
        return self.labels, None

    def encode(self) -> bytes:
        """A deletion is a record rather than a tombstone, so that compaction keeps it."""
        unused = {"text", "labels", "should_flag"} if self.deleted else {"deleted"}
        return json.dumps(self.model_dump(exclude=unused, exclude_none=True)).encode()


class FeedbackWriter:
    """Connects on first use, and afresh after a failure. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._topic = settings, _topic(settings)
        self._lock = threading.Lock()
        self._writer: Writer | None = None

    def write(self, *records: Feedback) -> None:
        """Returns once the broker has acknowledged them."""
        try:
            with self._lock:
                writer = self._writer = self._writer or self._connect()
            writer.write(self._topic, [(each.id.encode(), each.encode()) for each in records])
        except TooLargeError:
            raise HushwireError(f'a decision is too large for the topic "{self._topic}".') from None
        except RequestError as error:
            self.close()
            raise UnavailableError(f'cannot write to the topic "{self._topic}": {error}') from None

    def close(self) -> None:
        with self._lock:
            if self._writer:
                self._writer.close()
            self._writer = None

    def _connect(self) -> Writer:
        with Admin(self._settings.kafka) as admin:
            if not admin.find([self._topic], "WRITE"):
                if not self._settings.output.create_topics:
                    raise UnavailableError(f'the feedback topic "{self._topic}" does not exist.')
                self._create(admin)
        return Writer(self._settings.kafka)

    def _create(self, admin: Admin) -> None:
        # Decisions never expire, and a deletion erases the text that came before it, in a day.
        compacted = {"cleanup.policy": "compact"}
        try:
            admin.create([self._topic], 1, compacted | {"max.compaction.lag.ms": "86400000"})
        except TopicSettingsError as refusal:
            admin.create([self._topic], 1, compacted)
            log.warning(
                "the feedback topic was created without max.compaction.lag.ms, so a deleted "
                "comment's text stays in it until the broker chooses to compact it",
                extra={"topic": self._topic, "cause": str(refusal)},
            )


@dataclass
class Decisions:
    """The decisions that stand after reading the whole topic."""

    latest: dict[str, Feedback] = field(default_factory=dict)
    """By id, with none that was deleted."""
    deleted: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    """The place and the fault of each record that could not be read."""


def read_feedback(settings: Settings) -> Decisions:
    """Read the topic from its start to its present end. A deletion is final."""
    found = Decisions()
    # By id, then partition: offsets order one partition, and only time orders two.
    newest: dict[str, dict[int, tuple[int, Feedback]]] = {}
    try:
        for (envelope, value), timestamp in _records(settings):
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
    except RequestError as error:
        raise UnavailableError(f'cannot read the topic "{_topic(settings)}": {error}') from None
    for name in sorted(newest.keys() - found.deleted):
        found.latest[name] = max(newest[name].values(), key=lambda pair: pair[0])[1]
    return found


def _parse(key: bytes | None, value: bytes | None) -> Feedback:
    if value is None:
        return Feedback(id=(key or b"").decode(errors="replace"), deleted=True)
    # JSON allows a lone surrogate, such as half an emoji, but pydantic refuses one.
    fields = json.loads(value)
    if isinstance(fields, dict) and isinstance(text := fields.get("text"), str):
        fields["text"] = text.encode(errors="replace").decode()
    return Feedback.model_validate(fields)


def _topic(settings: Settings) -> str:
    if settings.feedback.topic is None:
        raise HushwireError("there is no feedback topic. Set feedback.topic.")
    return settings.feedback.topic


def _records(settings: Settings) -> Iterator[tuple[tuple[Envelope, bytes | None], int]]:
    topic = _topic(settings)
    with Admin(settings.kafka) as admin:
        if not (found := admin.find([topic], "READ")):
            raise HushwireError(f'the feedback topic "{topic}" does not exist.')
        starts, ends = admin.bounds(found)
    with closing(Reader(settings.kafka)) as reader:
        for records in reader.read(starts, ends):
            yield from zip(records, records.timestamps.tolist(), strict=True)
