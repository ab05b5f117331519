"""Requests and replies. They also make the OpenAPI and discovery documents."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

_MOST_ITEMS = 100


class Message(BaseModel):
    """As Google reads JSON: camelCase or snake_case, and null for "not set"."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return {} if fields is None else fields


class TextEntry(Message):
    text: str = Field("", examples=["You are an idiot."])
    type: Literal["TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT", "HTML"] = "PLAIN_TEXT"


class AttributeParameters(Message):
    score_threshold: float = Field(0, allow_inf_nan=False, description="Leave out lower scores.")
    score_type: Literal["SCORE_TYPE_UNSPECIFIED", "PROBABILITY"] = "PROBABILITY"


class Score(Message):
    # Protobuf's JSON leaves out a zero.
    value: float = Field(0, ge=0, le=1)
    type: str = "PROBABILITY"


class SpanScore(Message):
    begin: int = Field(0, description="In UTF-16 code units.")
    end: int = 0
    score: Score = Score()


class AttributeScores(Message):
    summary_score: Score | None = Field(None, description="For the whole comment.")
    span_scores: list[SpanScore] = Field([], fail_fast=True)


class CommentRequest(Message):
    comment: TextEntry = TextEntry()
    languages: list[str] = Field(
        default_factory=list, max_length=_MOST_ITEMS, description="Such as en or en-GB."
    )
    client_token: str = Field("", description="Sent back as it came.")
    community_id: str = Field("", description="Whose overrides of the policy apply.")


class AnalyzeCommentRequest(CommentRequest):
    requested_attributes: dict[str, AttributeParameters] = Field(
        default_factory=dict, max_length=_MOST_ITEMS, examples=[{"TOXICITY": {}}]
    )
    span_annotations: bool = Field(False, description="Also score each sentence.")
    drop_unsupported_attributes: bool = Field(
        False, description="Leave out what cannot be scored, in place of an error."
    )
    do_not_store: bool = Field(False, description="Nothing is stored either way.")


class AnalyzeCommentResponse(Message):
    attribute_scores: dict[str, AttributeScores]
    languages: list[str]
    detected_languages: list[str] = Field(description="und if the model cannot read the comment.")
    client_token: str = ""


class SuggestCommentScoreRequest(CommentRequest):
    attribute_scores: dict[str, AttributeScores] = Field(
        default_factory=dict,
        max_length=_MOST_ITEMS,
        examples=[{"TOXICITY": {"summaryScore": {"value": 1}}}],
    )


class SuggestCommentScoreResponse(Message):
    stored: bool = Field(description="Whether the feedback topic has acknowledged it.")
    id: str = Field("", description="The comment's id there.")
    message: str = Field("", description="Why nothing was stored.")
    requested_languages: list[str]
    client_token: str = ""
