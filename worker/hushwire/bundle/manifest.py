"""`manifest.json`: everything about a bundle but its members' files."""

from pathlib import PureWindowsPath
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from hushwire.bundle.parts import Part
from hushwire.schema import Schema
from hushwire.scoring.ensemble import Ensemble

FORMAT = 2
MANIFEST = "manifest.json"
VOCABULARY = "vocabulary"
BLAME = "blame"
"""The parts that every bundle has. Phrases, spans and the count of unknown words rest on them."""
VECTORS = "vectors"
"""The vectors of the words in VOCABULARY, in a bundle that has any."""


class Calibration(Schema):
    """Platt scaling for each label. Margins far beyond the knee count logarithmically."""

    knees: tuple[PositiveFloat, ...]
    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]


class Probes(Schema):
    """Texts, and what each member scored them at export: a row per text, a column per label."""

    texts: tuple[str, ...] = Field(min_length=1)
    scores: dict[str, tuple[tuple[float, ...], ...]]


class Source(Schema):
    name: str
    rows: int
    credit: str = ""


class Manifest(Schema):
    format: Literal[1, 2] = 2
    name: str
    version: str
    labels: tuple[str, ...] = Field(min_length=1)
    parts: dict[str, Part]
    members: dict[str, Calibration]
    """The parts that give scores."""
    presets: dict[str, Ensemble]
    default_preset: str
    thresholds: dict[str, float]
    reference: dict[str, tuple[float, ...]]
    """For each preset, the share of natural traffic in each tenth of the main label's score."""
    probes: Probes
    checksums: dict[str, str]
    """SHA-256, by file name."""
    libraries: dict[str, str]
    training_data: tuple[Source, ...]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        used = [name for part in self.parts.values() for name in part.uses.values()]
        files = [name for part in self.parts.values() for name in part.files.values()]
        members = [name for preset in self.presets.values() for name in preset.member_names]
        for what, names, known in (
            ("part", [VOCABULARY, BLAME, *self.members, *used], self.parts),
            ("member", members, self.members),
            ("probe scores for", self.members, self.probes.scores),
            ("preset", [self.default_preset], self.presets),
            ("threshold for", self.labels, self.thresholds),
            ("checksum for", files, self.checksums),
        ):
            if missing := [name for name in names if name not in known]:
                raise ValueError(f'it has no {what} "{missing[0]}"')
        for name in self.checksums:
            if PureWindowsPath(name).name != name:
                raise ValueError(f'the file "{name}" is outside its folder')
        return self
