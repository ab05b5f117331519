"""From record values to comments. No value can raise, or change another's result."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import msgspec
from pydantic_core import from_json

from hushwire.kafka.records import LARGE_BYTES, Excerpt
from hushwire.runtime.hooks import load_hook
from hushwire.scoring.moderator import MAX_TEXT_BYTES
from hushwire.settings.stream import InputSettings
from hushwire.telemetry.catalogue import DeadLetterReason
from hushwire.telemetry.logs import describe

# Fractions are kept as they were written, so that a number that is copied out never changes.
_parse_json = msgspec.json.Decoder(float_hook=msgspec.Raw).decode
_TOMBSTONE, _SKIPPED = object(), object()
_FIELD_NAME = re.compile(r"[A-Za-z_$@][\w$@-]{0,39}", re.ASCII)
# Parsed, `[],` takes twenty times its size. Only the strings of a large value may be large.
_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[,\[{]', re.DOTALL)
_MAX_JSON_TOKENS = 1_000_000
_HEAD_BYTES = 1 << 16


class _Unread(dict[str, Any]):
    """The first fields of a value that is too large to read."""


@dataclass(frozen=True)
class Fault:
    """Why a record is a dead letter. `detail` never quotes the record."""

    reason: DeadLetterReason
    detail: str


@dataclass
class Decoded:
    """`documents` has an entry for each record; `rows` tells which of them `texts` came from."""

    documents: list[Any]
    rows: Sequence[int]
    texts: list[str]
    communities: list[str | None] | None = None
    faults: dict[int, Fault] = field(default_factory=dict)
    tombstones: list[int] = field(default_factory=list)
    skipped: int = 0


def picker(path: str) -> Callable[[Any], Any]:
    """Reads `a.b.0` from a document, or gives None. A key may itself have dots in it."""
    steps = path.split(".")

    def pick(document: Any) -> Any:
        if type(document) is dict and path in document:
            return document[path]
        for step in steps:
            if type(document) is dict or isinstance(document, Mapping):
                document = document.get(step)
            elif isinstance(document, list) and step.isdecimal() and int(step) < len(document):
                document = document[int(step)]
            else:
                return None
        return document

    return pick


def field_names(document: Any, depth: int = 3) -> list[str]:
    """A document's paths, for an operator who chose the wrong one. Odd keys may be content."""
    names: list[str] = []
    for key, value in document.items() if isinstance(document, Mapping) else ():
        if isinstance(key, str) and _FIELD_NAME.fullmatch(key) and len(names) < 30:
            inner = field_names(value, depth - 1) if depth > 1 else []
            names += [f"{key}.{name}" for name in inner] or [key]
    return names[:30]


class Decoder:
    def __init__(self, settings: InputSettings) -> None:
        self._paths = settings.text_fields
        self._texts = [picker(path) for path in settings.text_fields]
        self._community = picker(settings.community_field) if settings.community_field else None
        self._only = [
            (picker(path), set(map(_spelling, wanted if isinstance(wanted, tuple) else [wanted])))
            for path, wanted in settings.only.items()
        ]
        self._is_json = settings.format == "json" and not settings.decoder
        self._parse = self._json if self._is_json else self._plain
        if settings.decoder:
            self._hook = load_hook(settings.decoder, "input.decoder")
            self._parse = self._custom

    def decode(self, values: Sequence[bytes | None], any_large: bool = True) -> Decoded:
        """Without `any_large` the values are not measured, which is quicker."""
        documents = list(map(self._measured, values)) if any_large else self._documents(values)
        texts = list(map(self._texts[0], documents))
        decoded = Decoded(documents, range(len(texts)), texts)
        if any_large or self._only or len(self._texts) > 1 or set(map(type, texts)) != {str}:
            decoded = self._sort(documents)
        if self._community:
            decoded.communities = [_spelling(self._community(documents[n])) for n in decoded.rows]
        return decoded

    def _documents(self, values: Sequence[bytes | None]) -> list[Any]:
        if self._is_json:
            with suppress(ValueError, TypeError, RecursionError):
                return list(map(_parse_json, values))  # type: ignore[arg-type]
        return [_TOMBSTONE if value is None else self._parse(value) for value in values]

    def _measured(self, value: bytes | None) -> Any:
        """A large value is never a Fault: padding must not turn a comment into a dead letter."""
        if value is None or not (len(value) > LARGE_BYTES or isinstance(value, Excerpt)):
            return self._documents([value])[0]
        unreadable = isinstance(value, Excerpt) or (self._is_json and _crowded(value))
        if unreadable or type(document := self._parse(value)) is Fault:
            return _Unread(_first_fields(value) if self._is_json else {})
        return document

    def _sort(self, documents: list[Any]) -> Decoded:
        rows: list[int] = []
        decoded = Decoded(documents, rows, [])
        for row, document in enumerate(documents):
            if document is _TOMBSTONE:
                decoded.tombstones.append(row)
            elif type(document) is Fault:
                decoded.faults[row] = document
            elif type(document) is _Unread:
                # The Moderator answers this as it does any text that is over its limit.
                rows.append(row)
                decoded.texts.append("x" * (MAX_TEXT_BYTES + 1))
            elif document is _SKIPPED or (self._only and not self._wanted(document)):
                decoded.skipped += 1
            elif isinstance(text := self._text(document), Fault):
                decoded.faults[row] = text
            else:
                rows.append(row)
                decoded.texts.append(text)
        return decoded

    def _wanted(self, document: Any) -> bool:
        return all(_spelling(pick(document)) in wanted for pick, wanted in self._only)

    def _text(self, document: Any) -> str | Fault:
        """Of several fields, such as a title and a body, one is enough."""
        parts = []
        for path, pick in zip(self._paths, self._texts, strict=True):
            if isinstance(part := pick(document), str):
                parts.append(part)
            elif part is not None:
                return Fault("bad_field", f'the field "{path}" is not a string')
        if not parts:
            names = " or ".join(f'"{path}"' for path in self._paths)
            return Fault("bad_field", f"the field {names} is missing or null")
        return "\n".join(parts)

    def _json(self, value: bytes) -> Any:
        with suppress(ValueError, RecursionError):
            return _parse_json(value)
        # The standard library also reads stray surrogates and NaN, which real producers write.
        try:
            return json.loads(
                _utf8(value),
                parse_float=msgspec.Raw,
                parse_int=lambda digits: int(digits) if len(digits) < 100 else msgspec.Raw(digits),
                parse_constant=lambda _: None,
            )
        except RecursionError:
            return Fault("not_json", "the JSON is nested too deeply")
        except ValueError as error:
            return _unreadable(value, error)

    def _plain(self, value: bytes) -> Any:
        try:
            return {self._paths[0]: _utf8(value)}
        except ValueError as error:
            return _unreadable(value, error)

    def _custom(self, value: bytes) -> Any:
        try:
            document = self._hook(value)
        except ConnectionError:
            raise  # Not this record's fault: the worker tries the batch again.
        except Exception as error:
            return Fault("decoder_failed", f"the decoder raised {describe(error)}")
        if document is None:
            return _SKIPPED
        return {self._paths[0]: document} if isinstance(document, str) else document


def _crowded(value: bytes) -> bool:
    return any(islice(_JSON_TOKEN.finditer(value), _MAX_JSON_TOKENS, None))


def _first_fields(value: bytes) -> dict[str, Any]:
    """Those that come before the first fault, more or less, in the start of a JSON object."""
    head = value[:_HEAD_BYTES]
    while head:
        with suppress(ValueError):
            # A number that the cut has shortened would be another comment's id.
            fields = from_json(head.rstrip(b"0123456789"), allow_partial=True)
            return fields if isinstance(fields, dict) else {}
        head = head[: len(head) * 3 // 4]
    return {}


def _utf8(value: bytes) -> str:
    return value.decode("utf-8-sig", "surrogatepass")


def _unreadable(value: bytes, error: ValueError) -> Fault:
    if len(value) >= 5 and value[0] == 0:
        return Fault(
            "schema_registry",
            f"looks like Avro or Protobuf from a schema registry (schema id "
            f"{int.from_bytes(value[1:5])}); set input.decoder",
        )
    if isinstance(error, json.JSONDecodeError):
        return Fault("not_json", f"not valid JSON: {error.msg}: character {error.pos}")
    return Fault("not_utf8", "the value is not UTF-8")


def _spelling(value: Any) -> str | None:
    """Scalars are compared as text, since the environment and TOML keys have only that."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, str | int) else None
