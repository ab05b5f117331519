"""What an operator wants done about scores."""

import hashlib
import json
from functools import cached_property
from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from hushwire.bundle.manifest import Threshold
from hushwire.policy.gravity import DISTRESS
from hushwire.schema import Schema

Action = Literal["allow", "review", "remove"]
ACTIONS: tuple[Action, ...] = get_args(Action)
ALLOW, REVIEW, REMOVE = range(3)

Phrase = Annotated[str, Field(min_length=1, max_length=200)]


class LabelledPhrase(Schema):
    """A blocked phrase that gives a comment a label."""

    phrase: Phrase
    label: str


class Rules(Schema):
    review: dict[str, Threshold] = Field(
        {}, description="Scores that send a comment to review; other labels keep the bundle's."
    )
    remove: dict[str, Threshold] = Field(
        {}, description="Scores that remove a comment. None is set by default."
    )
    block: tuple[Phrase | LabelledPhrase, ...] = Field(
        (), description="Phrases that flag whatever the scores. Each may carry a label."
    )
    block_action: Literal["review", "remove"] = Field(
        "review", description="What a blocked phrase leads to."
    )
    allow: tuple[Phrase, ...] = Field((), description="Phrases that the model does not see.")
    unreadable: Literal["allow", "review"] = Field(
        "allow", description="What to do with a comment that is not in the model's language."
    )

    @field_validator("remove")
    @classmethod
    def _distress_is_not_removed(cls, remove: dict[str, Threshold]) -> dict[str, Threshold]:
        if remove.get(DISTRESS, "off") != "off":
            raise ValueError(
                f'"{DISTRESS}" marks an author who needs care, so it cannot remove a comment. '
                "Give it a review threshold instead"
            )
        return remove


class Policy(Rules):
    communities: dict[str, Rules] = Field({}, description="Overrides, by community.")

    @cached_property
    def digest(self) -> str:
        """A short name for these exact rules, which every verdict carries."""
        rules = {name: self.rules(name).model_dump(mode="json") for name in self.communities}
        canonical = json.dumps([self.rules(None).model_dump(mode="json"), rules], sort_keys=True)
        return hashlib.sha256(canonical.encode()).hexdigest()[:6]

    def rules(self, community: str | None) -> Rules:
        """A community's thresholds and actions replace the general ones; its phrases add."""
        own = Rules() if community is None else self.communities.get(community, Rules())
        return Rules(
            review=self.review | own.review,
            remove=self.remove | own.remove,
            block=self.block + own.block,
            allow=self.allow + own.allow,
            block_action=(own if "block_action" in own.model_fields_set else self).block_action,
            unreadable=(own if "unreadable" in own.model_fields_set else self).unreadable,
        )
