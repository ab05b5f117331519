"""Opens a bundle, and checks that it still gives the scores that it gave at export."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hushwire.arrays import Floats
from hushwire.bundle.calibration import Calibrator
from hushwire.bundle.device import choose
from hushwire.bundle.manifest import FORMAT, MANIFEST, VOCABULARY, Manifest
from hushwire.bundle.parts import Device, Member, Shelf
from hushwire.bundle.pointer import follow
from hushwire.errors import HushwireError, explain
from hushwire.text.batch import Batch
from hushwire.text.vocabulary import Vocabulary

SHIPPED = Path(__file__).parent.parent / "default_bundle"

_PROBE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Scorer:
    """A member with its calibration."""

    member: Member
    calibrator: Calibrator

    def __call__(self, batch: Batch) -> Floats:
        return self.calibrator(self.member.margins(batch))


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise HushwireError(f"{folder} is not a bundle: {cause}. `hushwire export` writes one.")
    try:
        fields = json.loads(path.read_bytes())
        written = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(written, int) and written > FORMAT:
            raise HushwireError(
                f"{folder} is a bundle of format {written}, and this Hushwire reads up to "
                f"{FORMAT}. Upgrade Hushwire."
            )
        return Manifest.model_validate(fields)
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        raise HushwireError(f"{path} is damaged: {cause}") from None


class Bundle:
    def __init__(self, folder: Path | None = None, device: Device = "cpu", threads: int = 1):
        # Followed once, so that a pointer which moves meanwhile can't mix two bundles.
        self.folder = follow(folder or SHIPPED)
        self.manifest = read_manifest(self.folder)
        for name, expected in self.manifest.checksums.items():
            path = self.folder / name
            if not path.is_file() or checksum(path) != expected:
                cause = "does not match its checksum" if path.is_file() else "is missing"
                raise HushwireError(f"the bundle {self.folder} is damaged: {name} {cause}.")
        self.shelf = Shelf(self.folder, self.manifest.parts, choose(device), threads)

    @property
    def vocabulary(self) -> Vocabulary:
        vocabulary: Vocabulary = self.shelf.get(VOCABULARY)
        return vocabulary

    def scorer(self, name: str) -> Scorer:
        """Load a member and replay the probes through it."""
        members, probes = self.manifest.members, self.manifest.probes
        if name not in members:
            raise HushwireError(f'the bundle has no member "{name}". It has: {", ".join(members)}.')
        scorer = Scorer(self.shelf.get(name), Calibrator(members[name]))
        error = np.abs(scorer(Batch(probes.texts)) - np.array(probes.scores[name])).max()
        if not error <= _PROBE_TOLERANCE:
            libraries = ", ".join(" ".join(pair) for pair in self.manifest.libraries.items())
            raise HushwireError(
                f'member "{name}" of {self.folder} is off by {error:.2g} on its probe texts, on '
                f"{self.shelf.device}. A library or the device computes differently here than at "
                f"export, which used {libraries}."
            )
        return scorer
