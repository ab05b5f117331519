"""comments:suggestscore: a moderator's decision, on its way to the feedback topic."""

import asyncio
import hashlib
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hushwire.errors import HushwireError
from hushwire.http.gate import Slots
from hushwire.http.keys import Caller
from hushwire.http.perspective.attributes import resolve
from hushwire.http.perspective.messages import SuggestCommentScoreRequest
from hushwire.http.refusals import RefusalError
from hushwire.kafka.errors import UnavailableError
from hushwire.settings import Settings
from hushwire.stream.feedback import Feedback, FeedbackWriter

log = logging.getLogger(__name__)

_WRITERS = 4
_STATUSES = {"DELETED": True, "APPROVED": False, "HIGHLIGHTED": False}
"""Coral sends a moderator's action as an attribute. Each says whether a flag was deserved."""


class Suggestions:
    def __init__(self, settings: Settings) -> None:
        self._writer = FeedbackWriter(settings) if settings.feedback.topic else None
        self._threads = ThreadPoolExecutor(_WRITERS, "feedback")
        # While Kafka is away, waiting decisions must not fill the queue that comments need.
        self._slots = Slots(max(settings.http.max_queue // 8, 1))

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        if self._writer:
            self._writer.close()

    async def take(
        self,
        request: SuggestCommentScoreRequest,
        caller: Caller,
        labels: Sequence[str],
        languages: Sequence[str],
    ) -> dict[str, Any]:
        known = (*labels, *_STATUSES)
        decision = _decision(request, resolve(request, request.attribute_scores, known, languages))
        reply: dict[str, Any] = {"stored": False, "requestedLanguages": request.languages}
        if request.client_token:
            reply["clientToken"] = request.client_token
        if self._writer is None:
            return reply | {"message": "Nothing was stored: the server has no feedback.topic."}
        if not caller.gives_feedback:
            return reply | {"message": "Nothing was stored: the key is not in http.feedback_keys."}
        try:
            with self._slots:
                await asyncio.wrap_future(self._threads.submit(self._writer.write, decision))
        except HushwireError as error:
            log.error("feedback was not stored", extra={"cause": str(error)})
            status = 503 if isinstance(error, UnavailableError) else 500
            raise RefusalError(status, "The feedback topic did not take the decision.") from None
        return reply | {"stored": True, "id": decision.id}


def _decision(request: SuggestCommentScoreRequest, labels: dict[str, str]) -> Feedback:
    values, should_flag = {}, None
    for attribute, label in labels.items():
        if (summary := request.attribute_scores[attribute].summary_score) is None:
            raise RefusalError(400, f"{attribute} needs a summaryScore. Spans are not learnt from.")
        if label in _STATUSES:
            should_flag = _STATUSES[label] == (summary.value > 0.5)
        else:
            values[label] = summary.value
    # Half of a surrogate pair has no form in UTF-8.
    text = request.comment.text.encode(errors="replace").decode()
    if not text.strip():
        raise RefusalError(400, "Comment must be non-empty.", "COMMENT_EMPTY")
    return Feedback(
        id=_comment_id(request, text), text=text, labels=values, should_flag=should_flag
    )


def _comment_id(request: SuggestCommentScoreRequest, text: str) -> str:
    """A later decision replaces one of the same id. Only Coral's token is sure to be unique."""
    kind, _, own = request.client_token.partition(":")
    if request.community_id.startswith("Coral:") and kind == "comment" and own and own.isascii():
        return own
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
