"""A FastAPI application whose JSON endpoints are entered through the gate."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, FastAPI, Security
from fastapi.security import APIKeyQuery, HTTPBearer
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from hushwire.http.gate import Gate, Route
from hushwire.http.keys import Caller
from hushwire.http.refusals import ErrorReply, RefusalError

_ERRORS: dict[int | str, str] = {
    400: "The request is malformed, or asks for what the model cannot score.",
    401: "The key is missing or wrong.",
    413: "The request is too large.",
    429: "Too many requests are waiting.",
    "default": "Any other error. Each has the body {error: {code, message, status}}.",
}


def _key(
    _query: Annotated[object, Security(APIKeyQuery(name="key"))],
    _header: Annotated[object, Security(HTTPBearer())],
) -> Caller:
    """Tells OpenAPI where the gate looks for a key. The gate answers before this can run."""
    raise RefusalError(404, "Not Found. See /docs.")


Keyed = Annotated[Caller, Depends(_key)]


class GatedApp(FastAPI):
    """FastAPI documents these endpoints, but the gate calls them.

    FastAPI would read a body before checking the key, and its layers cost more than the model.
    """

    def __init__(self, gate: Gate, **options: Any) -> None:
        super().__init__(**options)
        self.gate = gate
        self._gated: dict[str, Route] = {}

    def add_gated(
        self,
        path: str,
        endpoint: Callable[[Any, Caller], Awaitable[object]],
        reply: type[BaseModel],
    ) -> None:
        """The endpoint takes `body`, a model, and then a `Keyed`. It returns plain JSON values."""
        name = path.replace(":", "/").rpartition("/")[2]
        self._gated[path] = Route(name, get_type_hints(endpoint)["body"], endpoint)
        errors = {code: {"model": ErrorReply, "description": why} for code, why in _ERRORS.items()}
        self.post(path, operation_id=name, response_model=reply, responses=errors)(endpoint)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (route := self._gated.get(scope["path"])):
            await self.gate.answer(route, scope, receive, send)
        else:
            await super().__call__(scope, receive, send)
