"""A training run: the folder that the trainer writes and that export reads."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from hushwire.arrays import Floats, Indices
from hushwire.bundle.ensemble import Ensemble
from hushwire.bundle.manifest import Reference, Threshold, TrainingSource
from hushwire.bundle.migration import PASSAGES_OF_FORMAT_2, migrate_parts
from hushwire.errors import HushwireError, explain
from hushwire.members.calibration import Calibration
from hushwire.parts import Part
from hushwire.policy.flagging import labels_on
from hushwire.policy.rules import Policy
from hushwire.schema import Schema
from hushwire.text.passages import PassageRule

RUN, _HELD_OUT = "run.json", "held_out.json.gz"
LINEAGE = "lineage.json"


class Preset(Ensemble):
    recall_loss: float = Field(0.02, gt=0, lt=1)
    """The share of each label's flags that the cascade may lose. Export fits the bands to it."""


class Tuning(Schema):
    """The entries of a manifest that are fitted once the members are."""

    members: dict[str, Calibration]
    presets: dict[str, Ensemble]
    reference: dict[str, Reference]


class Lineage(Schema):
    """Where an adapted bundle came from. The bundle keeps it in LINEAGE."""

    base: str
    """name@version"""
    sources: tuple[str, ...]
    digest: str
    """Of the rows that it learned from."""


class Adaptation(Schema):
    """What a run brings along if it began as a bundle. Export then fits nothing."""

    lineage: Lineage
    tuning: Tuning
    served: tuple[str, ...]
    """The members whose files already have a bundle's form."""


class TrainingRun(Schema):
    name: str
    labels: tuple[str, ...]
    parts: dict[str, Part]
    passages: PassageRule
    members: tuple[str, ...]
    presets: dict[str, Preset]
    default_preset: str
    thresholds: dict[str, Threshold]
    training_data: tuple[TrainingSource, ...]
    weaknesses: tuple[str, ...] = ()
    adaptation: Adaptation | None = None

    @property
    def on(self) -> dict[str, float]:
        """The thresholds of the labels that are on by default."""
        return labels_on(self.thresholds, Policy())


@dataclass(frozen=True)
class HeldOut:
    """Rows that no member trained on. Under `natural_weights`, abuse has its natural rate."""

    texts: list[str]
    targets: Floats
    natural_weights: Floats
    sources: list[str]

    def take(self, rows: Indices) -> "HeldOut":
        texts, sources = [self.texts[row] for row in rows], [self.sources[row] for row in rows]
        return HeldOut(texts, self.targets[rows], self.natural_weights[rows], sources)

    def label_weights(self) -> Floats:
        """A column of weights per label: the natural ones, if most natural rows know the label.

        For any other label there is no natural rate to be had, so all rows count the same.
        """
        natural = self.natural_weights[:, None]
        knowing = (natural * ~np.isnan(self.targets)).sum(axis=0)
        return np.where(2 * knowing > natural.sum(), natural, np.float32(1))

    def halves(self) -> tuple[Indices, Indices]:
        """The rows that export fits on and the rows that it reports on, with like classes."""
        order = np.lexsort([*(np.nan_to_num(self.targets).T > 0.5), self.natural_weights > 0])
        return np.sort(order[::2]), np.sort(order[1::2])


def write_run(folder: Path, run: TrainingRun, held_out: HeldOut) -> None:
    columns = [held_out.texts, held_out.targets.tolist(), held_out.natural_weights.tolist()]
    (folder / _HELD_OUT).write_bytes(
        gzip.compress(json.dumps([*columns, held_out.sources]).encode())
    )
    # Last, as its presence says that the run is complete.
    (folder / RUN).write_text(run.model_dump_json(indent=1), "utf-8")


def read_run(folder: Path) -> tuple[TrainingRun, HeldOut]:
    if not (folder / RUN).is_file():
        raise HushwireError(f"{folder} is no finished run of `hushwire train`: it has no {RUN}.")
    try:
        fields = migrate_parts(json.loads((folder / RUN).read_bytes()))
        run = TrainingRun.model_validate({"passages": PASSAGES_OF_FORMAT_2} | fields)
    except (ValueError, LookupError, TypeError) as error:
        raise HushwireError(f"{folder / RUN} is damaged: {explain(error)}") from None
    texts, targets, weights, sources = json.loads(
        gzip.decompress((folder / _HELD_OUT).read_bytes())
    )
    return run, HeldOut(
        texts, np.array(targets, np.float32), np.array(weights, np.float32), sources
    )
