"""Hushwire's own endpoint: whole verdicts, for one comment or many."""

from typing import Any

from pydantic import BaseModel, Field

from hushwire.http.batching import Batcher
from hushwire.http.refusals import RefusalError
from hushwire.policy.rules import Action
from hushwire.schema import Schema
from hushwire.scoring.moderator import Moderator

MOST_TEXTS = 10_000


class ScoreRequest(Schema):
    texts: list[str] = Field(
        description=f"The comments, at most {MOST_TEXTS:,}.",
        examples=[["Thanks, that fixed it!", "You are an idiot."]],
        fail_fast=True,
    )
    community: str | None = Field(None, description="Whose overrides of the policy apply.")


class Span(BaseModel):
    start: int = Field(description="The first character, counting Unicode code points from 0.")
    end: int = Field(description="One past the last.")


class Result(BaseModel):
    flagged: bool = Field(description="Whether the action is other than allow.")
    action: Action = Field(description="What the policy says to do.")
    priority: float = Field(description="0 if allowed, else up to 1: how grave, and how sure.")
    reason: str | None = Field(description="The gravest rule that fired, such as threat >= 0.25.")
    labels: list[str] = Field(description="Those that passed a threshold, or that a phrase gave.")
    scores: dict[str, float] = Field(description="A probability for each label.")
    spans: list[Span] = Field(description="The words that it was flagged for.")
    unreadable: bool = Field(description="Not in the model's language, so scores mean little.")


class ScoreReply(BaseModel):
    model: str = Field(description="The model that scored every comment, as name@version.")
    policy: str = Field(description="The digest of the policy that decided.")
    results: list[Result] = Field(description="One for each comment, in order.")


async def score(request: ScoreRequest, moderator: Moderator, batcher: Batcher) -> dict[str, Any]:
    if len(request.texts) > MOST_TEXTS:
        raise RefusalError(413, f"Send at most {MOST_TEXTS} comments in one request.")
    records = await batcher.judge(moderator, request.texts, request.community)
    results = [{"flagged": record["action"] != "allow", **record} for record in records]
    return {"model": moderator.model, "policy": moderator.policy.digest, "results": results}
