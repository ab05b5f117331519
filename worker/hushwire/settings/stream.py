"""The sections that say what the Kafka worker reads and publishes, and how it runs."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic_settings import NoDecode

from hushwire.schema import Schema
from hushwire.settings.fields import LISTED, Function, Names


def _topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        raise ValueError("a topic's name has only letters, digits, dots, hyphens and underscores")
    return name


Topic = Annotated[str, AfterValidator(_topic)]
Scalar = str | bool | int


class InputSettings(Schema):
    topics: Annotated[tuple[Topic, ...], NoDecode, LISTED] = Field(
        ("comments",), min_length=1, description="The topics to moderate."
    )
    pattern: re.Pattern[str] | None = Field(
        None, description="Or a regular expression that their whole names match."
    )
    format: Literal["json", "text"] = Field("json", description="What a record's value is.")
    decoder: Function | None = Field(None, description="A module:function for any other format.")
    text_fields: Names = Field(
        ("text",), min_length=1, description="Paths of the text, such as after.body."
    )
    id_field: str = Field("id", min_length=1, description="The path of the comment's id.")
    community_field: str | None = Field(
        None, description="The path of its community, which picks the policy's overrides."
    )
    only: dict[str, Scalar | tuple[Scalar, ...]] = Field(
        {}, description="Paths and the values they must have; other records are skipped."
    )

    def reads(self, topic: str) -> bool:
        return bool(self.pattern.fullmatch(topic)) if self.pattern else topic in self.topics

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.pattern and "topics" in self.model_fields_set:
            raise ValueError("set either topics or pattern, not both")
        if self.format == "text" and (self.decoder or self.only or self.community_field):
            raise ValueError('format "text" has no use for decoder, only or community_field')
        return self


class OutputSettings(Schema):
    flagged_topic: Topic = Field("comments.flagged", description="Gets the flagged comments.")
    label_topics: dict[str, Topic] = Field(
        {}, description="Labels, and the topics that get their comments instead."
    )
    dead_letter_topic: Topic = Field(
        "comments.dead-letter", description="Gets the records that could not be scored."
    )
    verdict_topic: Topic | None = Field(None, description="Gets a verdict for every comment.")
    audit_topic: Topic | None = Field(None, description="Gets a sample of the allowed comments.")
    audit_share: float = Field(0.001, gt=0, le=1, description="The share of them that it gets.")
    fields: Names = Field((), description='Paths to copy into a verdict, or "*" for all.')
    include_text: bool = Field(True, description="Whether any output may hold a comment's text.")
    create_topics: bool = Field(True, description="Create the output topics that are missing.")
    retention_days: float = Field(7, gt=0, description="The retention of topics so created.")

    @property
    def flagged_topics(self) -> list[str]:
        """Every topic that a flagged comment may be routed to. Labels may share one."""
        return list(dict.fromkeys([self.flagged_topic, *self.label_topics.values()]))

    @property
    def topics(self) -> list[str]:
        others = (self.dead_letter_topic, self.verdict_topic, self.audit_topic)
        return [*self.flagged_topics, *filter(None, others)]

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("each output needs a topic of its own")
        return self


class FeedbackSettings(Schema):
    topic: Topic | None = Field(None, description="Holds moderators' decisions, for retraining.")


class WorkerSettings(Schema):
    processes: int = Field(1, ge=1, le=256, description="Members of the group to run here.")
    until_idle: float | None = Field(
        None, ge=0, description="Exit after being caught up for this many seconds."
    )
    batch_seconds: float = Field(0.25, gt=0, le=2, description="The time a batch is sized to take.")
    stuck_seconds: float = Field(
        120, gt=0, description="/healthz fails when the loop has not turned for this long."
    )
