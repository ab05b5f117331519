"""Bundles that can be told apart, made from the shipped one."""

import json
import shutil

from hushwire.bundle.bundle import SHIPPED, Bundle
from hushwire.bundle.manifest import Manifest
from hushwire.scoring.pipeline import Pipeline
from hushwire_export.export import record_probes


def variant(folder, shift=0.0, **fields):
    """A copy whose version is its folder's name. `shift` is added to every score's log-odds."""
    shutil.copytree(SHIPPED, folder)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest |= {"name": "test", "version": folder.name, **fields}
    for calibration in manifest["members"].values():
        calibration["intercepts"] = [value + shift for value in calibration["intercepts"]]
    if shift or {"passages", "presets"} & set(fields):
        declared = Manifest.model_validate(manifest)
        probes = record_probes(Pipeline(declared, Bundle().store), declared.presets)
        manifest["probes"] = probes.model_dump()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def damage(folder):
    """Cut a file short, as an interrupted copy would."""
    path = folder / "vocabulary.npz"
    path.write_bytes(path.read_bytes()[:1000])
    return folder
