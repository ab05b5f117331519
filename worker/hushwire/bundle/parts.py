"""The parts that a bundle is made of, and the shelf that loads each of them once.

A part is a text pipeline, a vector table, a set of features or a member. Its `kind` names the
module of this package whose `load(part, shelf)` opens it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import JsonValue

from hushwire.arrays import Floats
from hushwire.schema import Schema
from hushwire.text.batch import Batch

Device = Literal["auto", "cpu", "cuda"]
Kind = Literal[
    "vocabulary", "blame", "vectors", "word_table", "network",
    "paper_text", "paper_vocabulary", "features", "estimator",
]  # fmt: skip


class Part(Schema):
    kind: Kind
    files: dict[str, str] = {}
    """File names in the bundle's folder, by role."""
    uses: dict[str, str] = {}
    """Names of other parts, by role."""
    options: dict[str, JsonValue] = {}


def needed(names: Iterable[str], parts: Mapping[str, Part]) -> list[str]:
    """These parts and all that they use, each after those that it uses."""
    chains = [[*needed(parts[name].uses.values(), parts), name] for name in names]
    return list(dict.fromkeys(name for chain in chains for name in chain))


class Member(Protocol):
    """One model of an ensemble. It is safe across threads."""

    def margins(self, batch: Batch) -> Floats:
        """A row per comment and a column per label of the bundle; higher is more likely.

        Margins are log-odds or an SVM's distances, and calibration makes probabilities of them.
        They are finite, and a comment's do not depend on the rest of its batch.
        """


@dataclass
class Shelf:
    """Opens the parts in a folder on first use, so that a preset pays only for its own."""

    folder: Path
    parts: Mapping[str, Part]
    device: Device = "cpu"
    threads: int = 1
    _loaded: dict[str, Any] = field(default_factory=dict, init=False)

    def path(self, part: Part, role: str) -> Path:
        return self.folder / part.files[role]

    def get(self, name: str) -> Any:
        if name not in self._loaded:
            part = self.parts[name]
            self._loaded[name] = import_module(f"hushwire.bundle.{part.kind}").load(part, self)
        return self._loaded[name]
