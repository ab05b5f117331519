"""Makes a bundle of a training run."""

import hashlib
import shutil
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hushwire.arrays import Floats
from hushwire.bundle.bundle import checksum
from hushwire.bundle.calibration import Calibrator
from hushwire.bundle.manifest import BLAME, MANIFEST, VOCABULARY, Manifest, Probes
from hushwire.bundle.parts import Part, Shelf, needed
from hushwire.errors import HushwireError
from hushwire.scoring.cascade import combine, in_doubt
from hushwire.scoring.ensemble import Ensemble
from hushwire.text.batch import Batch
from hushwire_export.bands import buried_abuse, fit_bands
from hushwire_export.calibration import fit_calibration
from hushwire_export.card import write_card
from hushwire_export.parity import check_parity, convert, original
from hushwire_export.run import LINEAGE, HeldOut, Run, Tuning, read_run

PROBES = (
    "",
    "Thanks, the new sources settle it.",
    "You are a stupid, useless clown and everyone hates you!",
    "y0u 1d10t, shuuut up, l o s e r 🙄",
    "I will find you and hurt you.",
    "Zoë’s café opens at 9:30 — спасибо, 谢谢",
    "The second paragraph repeats the first, so I merged them. " * 30 + "What a moron.",
)
"""Written for the purpose: a bundle holds no one's comment."""

_PARITY_ROWS = 500
_LIBRARIES = ("hushwire", "numba", "numpy", "onnxruntime", "scikit-learn")


def export(run_folder: Path, out: Path) -> Manifest:
    """The bundle appears at `out` whole, or not at all."""
    run, held_out = read_run(run_folder)
    if out.exists():
        raise HushwireError(
            f"{out} exists, and a bundle is never changed. Give --out a new folder."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        draft = Path(scratch) / "bundle"
        draft.mkdir()
        served = _convert(run, Shelf(run_folder, run.parts), draft, held_out)
        if run.adaptation:
            (draft / LINEAGE).write_text(run.adaptation.lineage.model_dump_json(indent=1), "utf-8")
            tuning, reporting = run.adaptation.tuning, held_out
        else:
            fitting, reporting = map(held_out.take, held_out.halves())
            tuning = _tune(run, served, fitting)
        manifest = _describe(run, served, tuning)
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
        write_card(draft, run, reporting)
        draft.rename(out)
    return manifest


def _convert(run: Run, trained: Shelf, draft: Path, held_out: HeldOut) -> Shelf:
    """Members that no preset names, such as mere teachers, are left out."""
    members = [
        name for name in run.members if any(name in p.member_names for p in run.presets.values())
    ]
    parts: dict[str, Part] = {}
    served = Shelf(draft, parts)
    texts = [*PROBES, *held_out.texts[:: 1 + len(held_out.texts) // _PARITY_ROWS]]
    for name in needed([VOCABULARY, BLAME, *members], run.parts):
        parts[name] = part = run.parts[name]
        if name in members and not (run.adaptation and name in run.adaptation.served):
            parts[name] = convert(part, trained, draft)
            check_parity(name, original(part, trained), served.get(name), texts)
        else:
            for file in part.files.values():
                shutil.copyfile(trained.folder / file, draft / file)
    return served


def _tune(run: Run, served: Shelf, tuning: HeldOut) -> Tuning:
    rows = len(tuning.texts)
    batch = Batch(tuning.texts + buried_abuse(tuning))
    calibrations, scores = {}, {}
    for name in (name for name in run.members if name in served.parts):
        margins = served.get(name).margins(batch)
        calibrations[name] = fit_calibration(margins[:rows], tuning.targets, tuning.natural_weights)
        scores[name] = Calibrator(calibrations[name])(margins)

    thresholds = [run.thresholds[label] for label in run.labels]
    presets = {
        name: fit_bands(p, scores, run.labels, thresholds) for name, p in run.presets.items()
    }
    reference = {name: _reference(p, run.labels, scores, tuning) for name, p in presets.items()}
    return Tuning(members=calibrations, presets=presets, reference=reference)


def _describe(run: Run, served: Shelf, tuning: Tuning) -> Manifest:
    expected = {}
    for name, calibration in tuning.members.items():
        scores = Calibrator(calibration)(served.get(name).margins(Batch(PROBES)))
        expected[name] = scores.astype(float).round(6).tolist()
    manifest = Manifest(
        name=run.name,
        version="",
        labels=run.labels,
        parts=dict(served.parts),
        members=tuning.members,
        presets=tuning.presets,
        default_preset=run.default_preset,
        thresholds=run.thresholds,
        reference=tuning.reference,
        probes=Probes(texts=PROBES, scores=expected),
        checksums={path.name: checksum(path) for path in sorted(served.folder.iterdir())},
        libraries={name: version(name) for name in _LIBRARIES},
        training_data=run.training_data,
    )
    # Named by its content, so that equal names mean equal scores.
    content = manifest.model_dump_json(exclude={"libraries", "training_data"}).encode()
    return manifest.model_copy(update={"version": hashlib.sha256(content).hexdigest()[:8]})


def _reference(
    preset: Ensemble, labels: tuple[str, ...], scores: Mapping[str, Floats], tuning: HeldOut
) -> tuple[float, ...]:
    rows = len(tuning.texts)
    result = combine(preset, scores)[:rows]
    for stage in reversed(preset.cascade):
        early = combine(stage, scores)[:rows]
        result = np.where(in_doubt(stage, labels, early)[:, None], result, early)
    shares, _ = np.histogram(result[:, 0], 10, (0, 1), weights=tuning.natural_weights.astype(float))
    return tuple((shares / shares.sum()).round(5).tolist())
