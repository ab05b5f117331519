"""The messages to publish: flagged records, verdicts, dead letters and tombstones."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from hushwire.kafka.admin import Topic
from hushwire.kafka.batches import BatchBuilder
from hushwire.kafka.records import Envelope, Records
from hushwire.kafka.wire import Headers, Message
from hushwire.policy.gravity import MIDDLING
from hushwire.settings import Settings
from hushwire.stream.decoding import Decoded, Fault, picker
from hushwire.stream.judging import Judged

# The headers added to a dead letter.
REASON, CODE, SOURCE, OMITTED = (
    b"hushwire.reason", b"hushwire.code", b"hushwire.source", b"hushwire.omitted"
)  # fmt: skip

_TRACE_HEADERS = (
    b"traceparent", b"tracestate", b"b3", b"x-b3-", b"uber-trace-id", b"x-datadog-",
    b"x-amzn-trace-id", b"x-cloud-trace-context", b"sentry-trace",
)  # fmt: skip
_UNSCORED = {
    "action": "review", "priority": MIDDLING, "reason": "unscored", "labels": [], "scores": {},
    "spans": [], "unreadable": False,
}  # fmt: skip
_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode
Record = dict[str, Any]


class Composer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.output
        self._id = picker(settings.input.id_field)
        self._fields = {path: picker(path) for path in settings.output.fields if path != "*"}
        self._copy_all = "*" in settings.output.fields
        self._carried = {settings.input.id_field, *settings.input.text_fields}

    def compose(
        self, records: Records, decoded: Decoded, judged: Judged, topics: Mapping[str, Topic]
    ) -> list[BatchBuilder]:
        settings, moderator, faults = self._settings, judged.moderator, judged.faults
        builders = {name: BatchBuilder(topic) for name, topic in topics.items()}
        dead = builders[settings.dead_letter_topic]
        verdicts = builders.get(settings.verdict_topic or "")
        audit = builders.get(settings.audit_topic or "")
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        stamp = {"model": moderator.model, "policy": moderator.policy.digest, "decided_at": now}

        sources = records.envelopes([row for row, _, _ in judged.to_publish])
        for (row, text, verdict), source in zip(judged.to_publish, sources, strict=True):
            record = self._record(decoded.documents[row], verdict, stamp, source)
            if verdicts:
                _publish(verdicts, row, source, record)
            if verdict["action"] != "allow" or row in judged.audited:
                if settings.include_text and verdict["scores"]:  # Unscored means far too long.
                    record["text"] = text
                if audit and row in judged.audited:
                    _publish(audit, row, source, record)
                else:
                    for name in self._routes(verdict, row in judged.unlabelled):
                        _publish(builders[name], row, source, record)

        for (row, fault), source in zip(faults.items(), records.envelopes([*faults]), strict=True):
            self._dead_letter(dead, row, source, records.values[row], fault)
            if verdicts:
                record = self._record(decoded.documents[row], _UNSCORED, stamp, source)
                _publish(verdicts, row, source, record)

        deleted = decoded.tombstones
        for row, source in zip(deleted, records.envelopes(deleted), strict=True):
            for builder in builders.values():
                if builder.topic.compacted and source.key is not None:
                    builder.offer(row, source, (source.key, None, ()))
        return list(builders.values())

    def _routes(self, verdict: Record, unlabelled: bool) -> set[str]:
        """The topics of a flagged comment. Only a review for routed labels skips the usual one."""
        usual, routed = self._settings.flagged_topic, self._settings.label_topics
        names = {routed.get(label, usual) for label in verdict["labels"]}
        # Whatever carries out removals reads the flagged topic.
        return names | {usual} if unlabelled or verdict["action"] == "remove" else names

    def _record(self, document: Any, verdict: Record, stamp: Record, source: Envelope) -> Record:
        return {
            "schema": 1,
            "id": self._id(document),
            **verdict,
            "fields": self._copied(document) if self._settings.fields else {},
            **stamp,
            "source": _place(source),
        }

    def _copied(self, document: Any) -> Record:
        fields = {}
        if self._copy_all and isinstance(document, Mapping):
            fields = {key: value for key, value in document.items() if key not in self._carried}
        picked = ((path, pick(document)) for path, pick in self._fields.items())
        return fields | {path: value for path, value in picked if value is not None}

    def _dead_letter(
        self, builder: BatchBuilder, row: int, source: Envelope, value: bytes | None, fault: Fault
    ) -> None:
        notes = [
            (REASON, fault.detail.encode()),
            (CODE, fault.reason.encode()),
            (SOURCE, _encode(_place(source))),
        ]
        key, headers = source.key, [*source.headers, *notes]
        # The value is left empty rather than null, which would delete on a compacted topic.
        if not self._settings.include_text or fault.reason == "original_gone":
            cause = b"include_text is off" if not self._settings.include_text else b"gone"
            value, headers = b"", [*headers, (OMITTED, cause)]
        if not builder.offer(row, source, (key, value, headers)):
            mark = (OMITTED, b"too large")
            forms: list[Message] = [
                (key, b"", [*headers, mark]),
                (key, b"", [*notes, mark]),
                (None, b"", [*notes, mark]),
            ]
            builder.shorten(row, source, forms)


def _place(source: Envelope) -> Record:
    return {
        "topic": source.topic,
        "topic_id": source.topic_id,
        "partition": source.partition,
        "offset": source.offset,
    }


def _publish(builder: BatchBuilder, row: int, source: Envelope, record: Record) -> None:
    headers = source.headers and [
        header for header in source.headers if header[0].lower().startswith(_TRACE_HEADERS)
    ]
    value = _json(record)
    if value is None or not builder.offer(row, source, (source.key, value, headers)):
        builder.shorten(row, source, _shorter(record, source.key, headers))


def _shorter(record: Record, key: bytes | None, headers: Headers) -> Iterator[Message]:
    """Any part that a commenter controls may be the large one. The verdict itself always stays."""
    record = {name: value for name, value in record.items() if name != "text"} | {"truncated": True}
    bare: Record = record | {"fields": {}, "spans": []}
    anonymous = bare | {"id": None}
    forms = [
        (key, record, headers),
        (key, bare, headers),
        (key, bare, ()),
        (key, anonymous, ()),
        (None, bare, ()),
        (None, anonymous, ()),
    ]
    for kept_key, kept, kept_headers in forms:
        if (value := _json(kept)) is not None:
            yield kept_key, value, kept_headers


def _json(record: Record) -> bytes | None:
    """None if a copied field is nested too deeply, or is something that JSON can't hold."""
    try:
        try:
            return _encode(record)
        except UnicodeEncodeError:
            return _encode(_valid_unicode(record))
    except (RecursionError, TypeError, ValueError, msgspec.EncodeError):
        return None


def _valid_unicode(value: Any) -> Any:
    """Strict parsers downstream would choke on a stray surrogate. U+FFFD keeps spans in place."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, Mapping):
        return {_valid_unicode(key): _valid_unicode(inner) for key, inner in value.items()}
    return list(map(_valid_unicode, value)) if isinstance(value, list) else value
