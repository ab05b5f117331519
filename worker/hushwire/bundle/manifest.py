"""`manifest.json`: everything about a bundle but its members' files."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hushwire.bundle.ensemble import Ensemble
from hushwire.members.calibration import Calibration
from hushwire.parts import Part
from hushwire.schema import Schema
from hushwire.text.passages import PassageRule

FORMAT = 3
MANIFEST = "manifest.json"
VOCABULARY = "vocabulary"
VECTORS = "vectors"
"""The names that the trainer gives the main reader and the vectors of its words."""
BLAME = "blame"
"""Every bundle has this part, for the words of its main reader. Excerpts and spans rest on it."""

Threshold = Annotated[float, Field(gt=0, le=1)] | Literal["off"]
"""A label that is off is scored, but flags nothing."""

Reference = dict[str, tuple[float, ...]]
"""By label: the share of natural traffic in each tenth of its score."""

ProbeScores = dict[str, tuple[tuple[float, ...], ...]]
"""By name: a row per text and a column per label."""


class Probes(Schema):
    """Texts, and what the pipeline scored them at export, with each member and each preset."""

    texts: tuple[str, ...] = Field(min_length=1)
    members: ProbeScores
    presets: ProbeScores


class TrainingSource(Schema):
    name: str
    rows: int
    credit: str = ""
    model_written: bool = False
    """Whether a model wrote the comments. The card keeps figures on such comments apart."""


class Declaration(Schema):
    """All that decides a score, given an ensemble."""

    labels: tuple[str, ...] = Field(min_length=1)
    parts: dict[str, Part]
    readers: tuple[str, ...] = Field(min_length=1)
    """The parts that turn text into ids. Passages, spans and phrases are in the first's words."""
    passages: PassageRule
    members: dict[str, Calibration]
    """The parts that give scores."""


class Manifest(Declaration):
    format: Literal[3] = 3
    name: str
    version: str
    presets: dict[str, Ensemble]
    default_preset: str
    thresholds: dict[str, Threshold]
    reference: dict[str, Reference]
    """By preset."""
    probes: Probes
    checksums: dict[str, str]
    """SHA-256, by file name."""
    libraries: dict[str, str]
    training_data: tuple[TrainingSource, ...]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        used = [name for part in self.parts.values() for name in part.uses.values()]
        files = [name for part in self.parts.values() for name in part.files.values()]
        members = [name for preset in self.presets.values() for name in preset.member_names]
        for what, names, known in (
            ("part", [BLAME, *self.readers, *self.members, *used], self.parts),
            ("reader", readers_of(self.parts), self.readers),
            ("member", members, self.members),
            ("probe scores for", self.members, self.probes.members),
            ("preset", [self.default_preset], self.presets),
            ("threshold for", self.labels, self.thresholds),
            ("label", [name for by in self.reference.values() for name in by], self.labels),
            ("checksum for", files, self.checksums),
        ):
            if missing := [name for name in names if name not in known]:
                raise ValueError(f'it has no {what} "{missing[0]}"')
        for name in self.checksums:
            if PureWindowsPath(name).name != name:
                raise ValueError(f'the file "{name}" is outside its folder')
        return self


def readers_of(parts: Mapping[str, Part]) -> list[str]:
    return [part.uses["reader"] for part in parts.values() if "reader" in part.uses]
