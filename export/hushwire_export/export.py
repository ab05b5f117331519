"""Makes a bundle of a training run."""

import hashlib
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np

from hushwire.arrays import Floats
from hushwire.bundle.bundle import checksum
from hushwire.bundle.ensemble import Ensemble
from hushwire.bundle.manifest import (
    BLAME,
    MANIFEST,
    VOCABULARY,
    Declaration,
    Manifest,
    Probes,
    ProbeScores,
    Reference,
    readers_of,
)
from hushwire.drafts import draft_of
from hushwire.errors import HushwireError
from hushwire.members.calibration import Calibration, Calibrator
from hushwire.parts import Part, PartStore, needed
from hushwire.scoring.pipeline import Pipeline
from hushwire.scoring.probes import alone
from hushwire_export.bands import buried_abuse, fit_bands
from hushwire_export.calibration import fit_calibration
from hushwire_export.card import write_card
from hushwire_export.parity import check_parity, convert, original
from hushwire_export.run import LINEAGE, HeldOut, TrainingRun, Tuning, read_run

PROBES = (
    "",
    "Thanks, the new sources settle it.",
    "You are a stupid, useless clown and everyone hates you!",
    "y0u 1d10t, shuuut up, l o s e r 🙄",
    "I will find you and hurt you.",
    "Zoë’s café opens at 9:30 — спасибо, 谢谢",
    "the dates and the sources agree " * 12 + "so get lost. That is a silly idea. I will go on.",
    "The second paragraph repeats the first, so I merged them. " * 30 + "What a moron.",
    "Go away, you fool. " + "These sources are good, and the dates agree with them. " * 60,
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
    with draft_of(out) as draft:
        draft.mkdir()
        served = _convert(run, PartStore(run_folder, run.parts), draft, held_out)
        if run.adaptation:
            (draft / LINEAGE).write_text(run.adaptation.lineage.model_dump_json(indent=1), "utf-8")
            tuning, reporting = run.adaptation.tuning, held_out
        else:
            fitting, reporting = map(held_out.take, held_out.halves())
            tuning = _tune(run, served, fitting)
        manifest = _describe(run, served, tuning)
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
        write_card(draft, run, reporting)
    return manifest


def _pipeline(run: TrainingRun, store: PartStore, members: dict[str, Calibration]) -> Pipeline:
    declared = Declaration(
        labels=run.labels,
        parts=dict(store.parts),
        readers=tuple(dict.fromkeys([VOCABULARY, *readers_of(store.parts)])),
        passages=run.passages,
        members=members,
    )
    return Pipeline(declared, store)


def _convert(run: TrainingRun, trained: PartStore, draft: Path, held_out: HeldOut) -> PartStore:
    """Members that no preset names, such as mere teachers, are left out."""
    members = [
        name for name in run.members if any(name in p.member_names for p in run.presets.values())
    ]
    parts: dict[str, Part] = {}
    served, pipeline = PartStore(draft, parts), _pipeline(run, trained, {})
    texts = [*PROBES, *held_out.texts[:: 1 + len(held_out.texts) // _PARITY_ROWS]]
    passages = pipeline.cut(pipeline.read(texts, with_places=True)).batch.texts
    for name in needed([VOCABULARY, BLAME, *members], run.parts):
        parts[name] = part = run.parts[name]
        if name in members and not (run.adaptation and name in run.adaptation.served):
            parts[name] = convert(part, trained, draft)
            check_parity(name, original(part, trained), served.get(name), passages)
        else:
            for file in part.files.values():
                shutil.copyfile(trained.folder / file, draft / file)
    return served


def _tune(run: TrainingRun, served: PartStore, rows: HeldOut) -> Tuning:
    """Calibrations are fitted on comments, and bands on passages, which is what each applies to."""
    pipeline = _pipeline(run, served, {})
    passages = pipeline.cut(pipeline.read(rows.texts + buried_abuse(rows, run.labels, run.on)))
    calibrations, scores, weights = {}, {}, rows.label_weights()
    # Such a label is decided by the worst passage only where there are hardly any others.
    weights[:, pipeline.in_context] /= passages.counts[: len(rows.texts), None] ** 3
    for name in (name for name in run.members if name in served.parts):
        margins = served.get(name).margins(passages.batch)
        worst = passages.worst_window(margins)[: len(rows.texts)]
        calibrations[name] = fit_calibration(worst, rows.targets, weights)
        scores[name] = Calibrator(calibrations[name])(margins)

    pipeline = _pipeline(run, served, calibrations)
    thresholds = [run.thresholds[label] for label in run.labels]
    presets, reference = {}, {}
    for name, preset in run.presets.items():
        presets[name] = fit_bands(preset, scores, run.labels, thresholds)
        matrix = pipeline.score(rows.texts, pipeline.cascade(presets[name]))
        reference[name] = _reference(run.labels, matrix, rows.natural_weights)
    return Tuning(members=calibrations, presets=presets, reference=reference)


def _reference(labels: tuple[str, ...], scores: Floats, weights: Floats) -> Reference:
    """Labels that are off have one too, as a policy may turn them on."""
    reference = {}
    for label, column in zip(labels, scores.T, strict=True):
        shares, _ = np.histogram(column, 10, (0, 1), weights=weights.astype(float))
        reference[label] = tuple((shares / shares.sum()).round(5).tolist())
    return reference


def record_probes(pipeline: Pipeline, presets: dict[str, Ensemble]) -> Probes:
    def record(ensembles: dict[str, Ensemble]) -> ProbeScores:
        cascades = {name: pipeline.cascade(ensemble) for name, ensemble in ensembles.items()}
        scores = {name: pipeline.score(PROBES, cascade) for name, cascade in cascades.items()}
        return {name: matrix.astype(float).round(6).tolist() for name, matrix in scores.items()}

    members = {name: alone(name) for name in pipeline.declared.members}
    return Probes(texts=PROBES, members=record(members), presets=record(presets))


def _describe(run: TrainingRun, served: PartStore, tuning: Tuning) -> Manifest:
    pipeline = _pipeline(run, served, tuning.members)
    manifest = Manifest(
        name=run.name,
        version="",
        **dict(pipeline.declared),
        presets=tuning.presets,
        default_preset=run.default_preset,
        thresholds=run.thresholds,
        reference=tuning.reference,
        probes=record_probes(pipeline, tuning.presets),
        checksums={path.name: checksum(path) for path in sorted(served.folder.iterdir())},
        libraries={name: version(name) for name in _LIBRARIES},
        training_data=run.training_data,
    )
    # Named by its content, so that equal names mean equal scores.
    content = manifest.model_dump_json(exclude={"libraries", "training_data"}).encode()
    return manifest.model_copy(update={"version": hashlib.sha256(content).hexdigest()[:8]})
