"""What a request passes on its way to an endpoint: the key, the limits and the parser."""

import asyncio
import json
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import numpy as np
from fastapi import Response
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from hushwire.errors import explain
from hushwire.http.keys import Caller, Keyring
from hushwire.http.refusals import RefusalError
from hushwire.settings.http import HttpSettings
from hushwire.telemetry import catalogue
from hushwire.telemetry.logs import describe
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

LARGE_BYTES = 32 << 10
_SMALL_PER_LARGE = 32
_MOST_CAUSE = 500


class Route(NamedTuple):
    name: str
    body: type[BaseModel]
    endpoint: Callable[[Any, Caller], Awaitable[object]]


class Slots:
    """A bounded number of requests, counted for the length of a `with` block."""

    def __init__(self, count: int) -> None:
        self._free = count

    def __enter__(self) -> None:
        if not self._free:
            raise RefusalError(429, "Too many requests are waiting. Try again in a moment.")
        self._free -= 1

    def __exit__(self, *_: object) -> None:
        self._free += 1


class Gate:
    """Large requests have a few slots of their own: that bounds memory, and spares small ones."""

    def __init__(self, settings: HttpSettings, metrics: Metrics) -> None:
        self.keyring = Keyring(settings)
        self._limit = settings.max_body_bytes
        self._small = Slots(settings.max_queue)
        self._large = Slots(max(settings.max_queue // _SMALL_PER_LARGE, 1))
        self._metrics = metrics
        self._seconds: dict[tuple[str, int], list[float]] = defaultdict(list)

    async def answer(self, route: Route, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()
        try:
            reply = await self._admit(route, scope, receive)
            response = Response(json.dumps(reply), media_type="application/json")
        except RefusalError as refusal:
            response = refusal.response()
        except asyncio.CancelledError:  # Only a shutdown cancels a request.
            response = RefusalError(503, "The server is stopping. Try again.").response()
        except Exception as error:
            log.error("a request failed", extra={"route": route.name, "error": describe(error)})
            response = RefusalError(500, "The server failed on this request.").response()
        self._seconds[route.name, response.status_code].append(time.perf_counter() - began)
        await response(scope, receive, send)

    def publish(self) -> None:
        """Add the requests since the last call to the metrics, which costs too much one by one."""
        done, self._seconds = self._seconds, defaultdict(list)
        for (route, status), seconds in done.items():
            self._metrics.add(catalogue.HTTP_REQUESTS, len(seconds), route, str(status))
            self._metrics.observe(catalogue.HTTP_SECONDS, np.array(seconds), route)

    async def _admit(self, route: Route, scope: Scope, receive: Receive) -> object:
        # 1. Check the key and the declared size before reading any of the body.
        caller = self.keyring.caller(scope)
        self._check_size(int(dict(scope["headers"]).get(b"content-length", 0)))
        # 2. A small body takes a slot only once it is whole, so a slow sender holds none.
        body = bytearray()
        whole = await self._read(receive, body, LARGE_BYTES)
        with self._small if len(body) <= LARGE_BYTES else self._large:
            # 3. A large one holds its place while it arrives. The connection limits how long.
            if not whole:
                await self._read(receive, body, self._limit)
            return await route.endpoint(_parse(body, route.body), caller)

    async def _read(self, receive: Receive, body: bytearray, enough: int) -> bool:
        """Add to `body` until it is whole, which returns true, or longer than `enough`."""
        while len(body) <= enough:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise RefusalError(408, "The connection closed before the body ended.")
            body += message.get("body", b"")
            self._check_size(len(body))
            if not message.get("more_body"):
                return True
        return False

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            message = f"The body is over {self._limit} bytes, the server's http.max_body_bytes."
            raise RefusalError(413, message, "COMMENT_TOO_LONG")


def _parse(body: bytearray, model: type[BaseModel]) -> BaseModel:
    # Faster parsers refuse half of a surrogate pair, which a comment cut short often ends in.
    try:
        fields = json.loads(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RefusalError(400, "The body is not UTF-8.") from None
    except json.JSONDecodeError as error:
        raise RefusalError(400, f"The body is not JSON: {error}.") from None
    except (ValueError, RecursionError):
        raise RefusalError(400, "The body is nested too deeply, or has a huge number.") from None
    if not isinstance(fields, dict):
        raise RefusalError(400, "The body must be a JSON object. See /docs.")
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise RefusalError(400, f"Invalid request: {explain(error)[:_MOST_CAUSE]}.") from None
