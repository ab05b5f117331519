"""Opens a bundle's folder, and checks that its files are the ones that were exported."""

import hashlib
import json
from pathlib import Path

from hushwire.bundle.manifest import FORMAT, MANIFEST, Manifest
from hushwire.bundle.migration import OLDEST_FORMAT, migrate_manifest
from hushwire.bundle.pointer import follow
from hushwire.errors import HushwireError, explain
from hushwire.members.device import choose
from hushwire.parts import Device, PartStore

SHIPPED = Path(__file__).parent.parent / "default_bundle"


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
        if not OLDEST_FORMAT <= (written := fields["format"]) <= FORMAT:
            raise HushwireError(
                f"{folder} is a bundle of format {written}, and this Hushwire reads formats "
                f"{OLDEST_FORMAT} to {FORMAT}. "
                + ("Upgrade Hushwire." if written > FORMAT else "Train it again.")
            )
        return Manifest.model_validate(migrate_manifest(fields))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise HushwireError(f"{path} is damaged: {explain(error)}") from None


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
        self.store = PartStore(self.folder, self.manifest.parts, choose(device), threads)
