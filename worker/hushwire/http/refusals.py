"""Errors, all in Google's envelope, which Perspective's clients expect."""

import json
from typing import Any

from fastapi import Response
from pydantic import BaseModel, Field

_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    404: "NOT_FOUND",
    405: "UNIMPLEMENTED",
    408: "DEADLINE_EXCEEDED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
# Google's Python client cannot parse a challenge that has no realm.
_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="hushwire"'}, 429: {"Retry-After": "1"}}
_DETAIL_TYPE = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"


class Problem(BaseModel):
    code: int = Field(description="The HTTP status.")
    message: str = Field(description="The cause, and what to do about it.")
    status: str = Field(description="Google's name for the status, such as INVALID_ARGUMENT.")
    details: list[dict[str, Any]] = Field([], description="Perspective's errorType, if it has one.")


class ErrorReply(BaseModel):
    error: Problem


class RefusalError(Exception):
    """Ends a request with this status. `error_type` and `details` are Perspective's."""

    def __init__(
        self, status: int, message: str, error_type: str | None = None, **details: object
    ) -> None:
        self.status, self.message = status, message
        self._details = (
            [{"@type": _DETAIL_TYPE, "errorType": error_type, **details}] if error_type else []
        )

    def response(self) -> Response:
        name = _STATUS_NAMES.get(self.status, "INVALID_ARGUMENT")
        error: dict[str, Any] = {"code": self.status, "message": self.message, "status": name}
        if self._details:
            error["details"] = self._details
        body = json.dumps({"error": error})
        return Response(body, self.status, _HEADERS.get(self.status), "application/json")
