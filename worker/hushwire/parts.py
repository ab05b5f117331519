"""The parts that a bundle is made of, and the store that opens each of them once."""

import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import JsonValue, field_validator

from hushwire.schema import Schema

Device = Literal["auto", "cpu", "cuda"]

MEMBER_KINDS = ("word_table", "network", "estimator")
"""Each has a module of its name in `hushwire.members`, in export and in the trainer."""

KINDS = {
    **{kind: f"hushwire.members.{kind}:load" for kind in MEMBER_KINDS},
    # Readers.
    "vocabulary": "hushwire.text.vocabulary:load",
    "paper_text": "hushwire.text.paper:load_text",
    "paper_vocabulary": "hushwire.text.paper:load_vocabulary",
    # Tables that several parts share.
    "blame": "hushwire.text.vocabulary:load_blame",
    "vectors": "hushwire.members.vectors:load",
    "features": "hushwire.members.features:load",
}
"""The function that opens each kind of part. It is given the part and the store."""


class Part(Schema):
    kind: str
    files: dict[str, str] = {}
    """File names in the bundle's folder, by role."""
    uses: dict[str, str] = {}
    """Names of other parts, by role."""
    options: dict[str, JsonValue] = {}

    @field_validator("kind")
    @classmethod
    def _known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(f'this Hushwire has no kind of part "{kind}". Upgrade Hushwire')
        return kind


def needed(names: Iterable[str], parts: Mapping[str, Part]) -> list[str]:
    """These parts and all that they use, each after those that it uses."""
    chains = [[*needed(parts[name].uses.values(), parts), name] for name in names]
    return list(dict.fromkeys(name for chain in chains for name in chain))


@dataclass
class PartStore:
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
            self._loaded[name] = pkgutil.resolve_name(KINDS[part.kind])(part, self)
        return self._loaded[name]
