"""Who may score, and who may give feedback."""

import hashlib
import hmac
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from pydantic import SecretStr
from starlette.types import Scope

from hushwire.http.refusals import RefusalError
from hushwire.settings.http import HttpSettings


@dataclass(frozen=True, slots=True)
class Caller:
    gives_feedback: bool


class Keyring:
    """With no keys it lets everyone score, and nobody give feedback."""

    def __init__(self, settings: HttpSettings) -> None:
        self._scoring = _digests(settings.api_keys)
        self._feedback = _digests(settings.feedback_keys)

    def caller(self, scope: Scope) -> Caller:
        if not self._scoring and not self._feedback:
            return Caller(gives_feedback=False)
        key = _offered(scope)
        # Digests are all of one length, and each is compared: time tells nothing about a key.
        digest = hashlib.sha256(key).digest()
        scores = sum(hmac.compare_digest(digest, known) for known in self._scoring)
        feeds = sum(hmac.compare_digest(digest, known) for known in self._feedback)
        if scores + feeds:
            return Caller(gives_feedback=bool(feeds))
        # Google answers 400 here, which many clients take for a language that it cannot score.
        if key:
            raise RefusalError(401, "API key not valid.")
        raise RefusalError(401, "Send an API key, as ?key=KEY or as Authorization: Bearer KEY.")


def _digests(keys: tuple[SecretStr, ...]) -> list[bytes]:
    return [hashlib.sha256(key.get_secret_value().encode()).digest() for key in keys]


def _offered(scope: Scope) -> bytes:
    for pair in scope["query_string"].split(b"&"):
        if pair.startswith(b"key="):
            # No key has a space, so a plus sign is one that the client did not escape.
            return unquote_to_bytes(pair[4:])
    headers: dict[bytes, bytes] = dict(scope["headers"])
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return headers.get(b"x-goog-api-key") or (token.strip() if scheme.lower() == b"bearer" else b"")
