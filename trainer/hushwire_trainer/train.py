"""Fits the members of a recipe, and writes the run that `hushwire export` reads."""

import sys
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from time import monotonic

import joblib
import numpy as np
from scipy.special import expit

from hushwire.arrays import Floats
from hushwire.bundle import blame, vectors, vocabulary
from hushwire.bundle.manifest import BLAME, VECTORS, VOCABULARY
from hushwire.bundle.parts import Part
from hushwire.bundle.word_table import WINDOW
from hushwire.text.batch import Batch
from hushwire.text.tokens import Tokens
from hushwire_export.parity import original
from hushwire_export.run import Run, write_run
from hushwire_trainer.blame import fit_blame
from hushwire_trainer.checkpoints import Checkpoints
from hushwire_trainer.copies import with_copies
from hushwire_trainer.dataset import Dataset, assemble
from hushwire_trainer.job import Job
from hushwire_trainer.lessons import moved, with_lessons
from hushwire_trainer.networks.settings import NetworkSettings
from hushwire_trainer.recipe import MemberRecipe, Recipe
from hushwire_trainer.study import members as study
from hushwire_trainer.vocabulary import build_vocabulary
from hushwire_trainer.word_table import fit_word_table

_TEACHERS_SHARE = 0.6


def train(recipe: Recipe, folder: Path, leave_out: Collection[str] = ()) -> None:
    """Started again on the same folder, it keeps what is finished and has not changed."""
    recipe.require_files()
    dataset = assemble(recipe, leave_out)
    examples = with_copies(dataset.training, recipe.copies, dataset.marked, recipe.seed)
    if recipe.lessons:
        barred = [*dataset.held_out.texts, *leave_out]
        examples, source = with_lessons(examples, len(dataset.natural), recipe.lessons, barred)
        dataset.sources.append(source)
    job = Job(examples, recipe.vectors, folder, recipe.seed)
    for member in recipe.members.values():
        if member.model not in ("word_table", "network"):
            study.check(member.model, job)
    _say(f"Training on {len(examples.texts):,} rows; {len(dataset.held_out.texts):,} held out.")

    checkpoints = Checkpoints(job)
    words = [recipe.vocabulary, *(f"{p}:{p.stat().st_size}" for p in recipe.vectors.values())]
    if not checkpoints.restore(VOCABULARY, words):
        _add_vocabulary(recipe, dataset, job)
        checkpoints.save(VOCABULARY)
    lessons: dict[str, Floats] = {}
    natural = np.pad(dataset.natural, (0, len(examples.texts) - len(dataset.natural)))
    for name, member in recipe.members.items():
        started = monotonic()
        if checkpoints.restore(name, [member], after=[VOCABULARY, *member.teachers]):
            _say(f"{name}: kept from an earlier start.")
            continue
        lesson = replace(
            examples,
            targets=_targets(job, member.teachers, lessons),
            weights=examples.weights * np.where(natural, 1, member.other_rows).astype(np.float32),
        )
        job.parts[name] = _fit(name, member, replace(job, examples=lesson))
        checkpoints.save(name)
        _say(f"{name}: fitted in {monotonic() - started:.0f} s.")

    run = Run(
        name=recipe.name,
        labels=recipe.labels,
        parts=job.parts,
        members=tuple(recipe.members),
        presets=recipe.ensembles,
        default_preset=recipe.default_preset or next(iter(recipe.ensembles)),
        thresholds=dict.fromkeys(recipe.labels, 0.5) | recipe.thresholds,
        training_data=tuple(dataset.sources),
        weaknesses=recipe.weaknesses,
    )
    write_run(folder, run, dataset.held_out)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _add_vocabulary(recipe: Recipe, dataset: Dataset, job: Job) -> None:
    words, matrix = build_vocabulary(
        dataset.training, recipe.vocabulary, recipe.vectors, recipe.seed
    )
    job.parts[VOCABULARY] = vocabulary.save(words, job.folder, VOCABULARY)
    blames = fit_blame(dataset.training, dataset.marked, words, matrix)
    job.parts[BLAME] = blame.save(blames, job.folder, BLAME)
    if matrix is not None:
        job.parts[VECTORS] = vectors.save(vectors.quantise(matrix), job.folder, VECTORS)


def _targets(job: Job, teachers: tuple[str, ...], lessons: dict[str, Floats]) -> Floats:
    """The labels, moved towards the teachers' scores, which also fill in unknown ones."""
    if not teachers:
        return job.examples.targets
    for teacher in teachers:
        if teacher not in lessons:
            member = original(job.parts[teacher], job.shelf)
            lessons[teacher] = expit(member.margins(Batch(job.examples.texts)))
    scores = np.mean([lessons[name] for name in teachers], axis=0)
    return moved(job.examples.targets, scores, _TEACHERS_SHARE)


def _fit(name: str, member: MemberRecipe, job: Job) -> Part:
    if member.model not in ("word_table", "network"):
        return study.fit(member.model, name, job)
    words = job.shelf.get(VOCABULARY)
    tokens = words.tokens(Batch(job.examples.texts)).truncated(WINDOW)
    if member.network is not None:
        return _fit_network(name, member.network, tokens, job)
    matrix = job.shelf.get(VECTORS).dequantised() if VECTORS in job.parts else None
    model = fit_word_table(tokens, len(words), matrix, job.examples.targets, job.examples.weights)
    joblib.dump(model, job.folder / f"{name}.joblib")
    return Part(kind="word_table", files={"model": f"{name}.joblib"}, uses={"pipeline": VOCABULARY})


def _fit_network(name: str, settings: NetworkSettings, tokens: Tokens, job: Job) -> Part:
    from hushwire_trainer.networks.files import save_network
    from hushwire_trainer.networks.fit import fit_network

    model = fit_network(
        settings,
        tokens,
        job.shelf.get(VECTORS),
        job.examples.targets,
        job.examples.weights,
        zlib.crc32(name.encode(), job.seed) % 2**31,
        after_epoch=lambda epoch, loss, _: _say(f"{name}: epoch {epoch}, loss {loss:.4f}"),
    )
    # Export stores such weights in half the space.
    model.set_weights([weights.astype(np.float16) for weights in model.get_weights()])
    return save_network(
        model,
        job.folder,
        name,
        settings=settings,
        pipeline=VOCABULARY,
        vectors=VECTORS,
        window=WINDOW,
        long="windows",
    )
