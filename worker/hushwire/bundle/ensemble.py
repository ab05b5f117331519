"""Ensembles and cascades, as configuration."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from hushwire.schema import Schema

MARGIN = 3.0
"""For a band that export has not fitted a margin to."""


class Band(Schema):
    """The scores of one label that leave a stage in doubt."""

    low: float = Field(ge=0, le=1)
    high: float = Field(default=1.0, ge=0, le=1)
    margin: PositiveFloat = MARGIN
    """For verdicts, the band widens to this far, in log-odds, around an operator's threshold."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high")
        return self


class Blend(Schema):
    """Members with their weights, and how their probabilities become one."""

    members: dict[str, PositiveFloat] = Field(min_length=1)
    combine: Literal["mean", "max", "vote"] = "mean"

    @field_validator("members", mode="before")
    @classmethod
    def _equal_weights(cls, members: Any) -> Any:
        return dict.fromkeys(members, 1.0) if isinstance(members, list) else members


class Stage(Blend):
    """A cheap blend that settles a passage unless some label's score lies in its band."""

    bands: dict[str, Band] = {}


class Ensemble(Blend):
    """The blend that has the last word, and the stages that spare it the plain cases."""

    cascade: tuple[Stage, ...] = ()

    @property
    def member_names(self) -> list[str]:
        return list(dict.fromkeys(name for b in (*self.cascade, self) for name in b.members))
