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
from hushwire.text.batch import Batch
from hushwire_export.card import read_weaknesses
from hushwire_export.run import Adaptation, HeldOut, Lineage, Preset, Run, Tuning, write_run
from hushwire_trainer.retraining.network import adapt_network
from hushwire_trainer.retraining.rehearsal import Lesson, rehearsal_texts
from hushwire_trainer.retraining.rows import Rows
from hushwire_trainer.retraining.word_table import adapt_word_table


def adapt(base: Bundle, rows: Rows, folder: Path) -> None:
    manifest = base.manifest
    ways = {"word_table": adapt_word_table, "network": adapt_network}
    members = [name for name in manifest.members if manifest.parts[name].kind in ways]
    if not members:
        raise HushwireError(f"{base.folder} has no word table or network to adapt. Use --recipe.")
    # Batches are small. More threads would only spin, and on shared cores they cost minutes.
    for pool in ("INTRAOP", "INTEROP"):
        os.environ.setdefault(f"TF_NUM_{pool}_THREADS", "1")
    folder.mkdir()
    for file in manifest.checksums:
        shutil.copyfile(base.folder / file, folder / file)

    model, parts = f"{manifest.name}@{manifest.version}", dict(manifest.parts)
    rows.notes.append(f"Adapted {', '.join(members)} of {model}.")
    texts = rows.training.texts
    batch = Batch(texts + rehearsal_texts(base, len(texts)))
    for name in members:
        print(f"Adapting {name}.", file=sys.stderr, flush=True)
        with threadpool_limits(1):
            lesson = Lesson.of(batch, base.scorer(name)(batch), rows.training.targets)
            parts[name] = ways[parts[name].kind](base, name, lesson, folder)

    presets = manifest.presets
    run = Run(
        name=manifest.name,
        labels=manifest.labels,
        parts=parts,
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
            served=tuple(name for name in manifest.members if parts[name].kind != "network"),
        ),
    )
    test = rows.test
    write_run(folder, run, HeldOut(test.texts, test.targets, test.weights, rows.test_sources))
