"""Which model scores comments, and on what."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from hushwire.bundle.ensemble import Ensemble
from hushwire.parts import Device
from hushwire.schema import Schema
from hushwire.text.markup import Markup

TextFormat = Literal["plain", Markup]


class ModelSettings(Schema):
    bundle: Path | None = Field(
        None, description="A bundle or a pointer; by default the shipped one."
    )
    preset: str | None = Field(None, description="An ensemble that the bundle names.")
    ensemble: Ensemble | None = Field(None, description="Your own mix of the bundle's members.")
    device: Device = Field("auto", description="Where networks run.")
    threads: int = Field(1, ge=1, description="Threads that one network may use.")
    text_format: TextFormat = Field("plain", description="The markup that comments are written in.")

    @model_validator(mode="after")
    def _one_ensemble(self) -> Self:
        if self.preset is not None and self.ensemble is not None:
            raise ValueError("set either preset or ensemble, not both")
        return self
