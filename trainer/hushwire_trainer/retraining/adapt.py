"""Adapts a bundle to new rows, with no corpus or vector file, and writes that as a run.

Each member learns through its own calibration, from the new labels and from its own old answers
on made-up comments. So calibration and cascade bands hold, also for labels that the rows lack.
"""

import os
import shutil
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from hushwire.bundle.bundle import Bundle
from hushwire.errors import HushwireError
from hushwire.scoring.probes import checked_pipeline
from hushwire_export.card import read_weaknesses
from hushwire_export.run import Adaptation, HeldOut, Lineage, Preset, TrainingRun, Tuning, write_run
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.members import module_for
from hushwire_trainer.retraining.rehearsal import rehearsal_texts, with_rehearsal
from hushwire_trainer.retraining.rows import Rows


def adapt(base: Bundle, rows: Rows, taught: Examples, folder: Path) -> None:
    manifest = base.manifest
    # Batches are small. More threads would only spin, and on shared cores they cost minutes.
    for pool in ("INTRAOP", "INTEROP"):
        os.environ.setdefault(f"TF_NUM_{pool}_THREADS", "1")
    modules = {name: module_for(manifest.parts[name].kind) for name in manifest.members}
    members = {name: module for name, module in modules.items() if module}
    if not members:
        raise HushwireError(f"{base.folder} has no word table or network to adapt. Use --recipe.")
    folder.mkdir()
    for file in manifest.checksums:
        shutil.copyfile(base.folder / file, folder / file)

    model, parts = f"{manifest.name}@{manifest.version}", dict(manifest.parts)
    rows.notes.append(f"Adapted {', '.join(members)} of {model}.")
    pipeline = checked_pipeline(base, manifest.members, [])
    cascade, texts = (
        pipeline.cascade(manifest.presets[manifest.default_preset]),
        taught.texts,
    )
    made_up = rehearsal_texts(pipeline, cascade.ensemble.member_names[0], len(texts))
    # A long comment's label is learned on the passage that decides its score.
    cut = pipeline.cut(pipeline.read(texts + made_up))
    passages = cut.deciding(cascade.scores(cut.batch, None, cascade.new_work()))
    for name, module in members.items():
        print(f"Adapting {name}.", file=sys.stderr, flush=True)
        with threadpool_limits(1):
            job = with_rehearsal(pipeline, name, passages, taught, rows.ceilings)
            parts[name] = module.adapt(name, job, folder)

    presets = manifest.presets
    run = TrainingRun(
        name=manifest.name,
        labels=manifest.labels,
        parts=parts,
        passages=manifest.passages,
        members=tuple(manifest.members),
        presets={name: Preset(**dict(preset)) for name, preset in presets.items()},
        default_preset=manifest.default_preset,
        thresholds=manifest.thresholds,
        training_data=(*manifest.training_data, *rows.sources),
        weaknesses=read_weaknesses(base.folder),
        adaptation=Adaptation(
            lineage=Lineage(
                base=model, sources=tuple(s.name for s in rows.sources), digest=rows.digest
            ),
            # Moderators see no natural sample, so drift is still measured from the old reference.
            tuning=Tuning(members=manifest.members, presets=presets, reference=manifest.reference),
            # A member comes back as a new part if it has the form of a run again.
            served=tuple(name for name in manifest.members if parts[name] is manifest.parts[name]),
        ),
    )
    test = rows.test
    write_run(folder, run, HeldOut(test.texts, test.targets, test.weights, rows.test_sources))
