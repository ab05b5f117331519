"""Bundles that can be told apart, made from the shipped one."""

import json
import shutil

from hushwire.bundle.bundle import SHIPPED, Bundle, Scorer
from hushwire.bundle.calibration import Calibrator
from hushwire.bundle.manifest import Calibration
from hushwire.text.batch import Batch


def variant(folder, shift=0.0, **fields):
    """A copy whose version is its folder's name. `shift` is added to every score's log-odds."""
    shutil.copytree(SHIPPED, folder)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest |= {"name": "test", "version": folder.name, **fields}
    if shift:
        for calibration in manifest["members"].values():
            calibration["intercepts"] = [value + shift for value in calibration["intercepts"]]
        manifest["probes"]["scores"] = _probe_scores(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def _probe_scores(manifest):
    shelf, texts = Bundle().shelf, Batch(manifest["probes"]["texts"])
    return {
        name: Scorer(shelf.get(name), Calibrator(Calibration(**calibration)))(texts).tolist()
        for name, calibration in manifest["members"].items()
    }


def damage(folder):
    """Cut a file short, as an interrupted copy would."""
    path = folder / "vocabulary.npz"
    path.write_bytes(path.read_bytes()[:1000])
    return folder
