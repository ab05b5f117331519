"""The brake, the shadow, and how quickly changes are noticed. All of it reloads while serving."""

from pathlib import Path

from pydantic import Field

from hushwire.schema import Schema


class LiveSettings(Schema):
    poll_seconds: float = Field(
        1, ge=0.01, le=3600, description="How often the pointer and the settings file are read."
    )
    brake_share: float = Field(
        0.2, ge=0, le=1, description="Removals past this share of traffic become reviews."
    )
    brake_window: int = Field(
        1000, ge=10, le=1_000_000, description="The latest comments that the share is taken of."
    )
    shadow_bundle: Path | None = Field(
        None, description="A candidate, or a pointer to one, that scores a sample in the shadow."
    )
    shadow_share: float = Field(0.05, gt=0, le=1, description="The share of comments sampled.")
