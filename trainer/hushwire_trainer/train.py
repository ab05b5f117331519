"""Fits the members of a recipe, and writes the run that `hushwire export` reads."""

import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
from scipy.special import expit

from hushwire.arrays import Floats
from hushwire.bundle.manifest import BLAME, VECTORS, VOCABULARY
from hushwire.members import vectors
from hushwire.parts import Part, PartStore
from hushwire.text import vocabulary
from hushwire_export.parity import original
from hushwire_export.run import TrainingRun, write_run
from hushwire_trainer.checkpoints import Checkpoints
from hushwire_trainer.data.copies import with_copies
from hushwire_trainer.data.dataset import Dataset, assemble
from hushwire_trainer.data.passages import PASSAGES, as_passages
from hushwire_trainer.members import module_for
from hushwire_trainer.members.blame import fit_blame
from hushwire_trainer.members.job import Job
from hushwire_trainer.members.paper import models as study
from hushwire_trainer.members.vocabulary import build_vocabulary
from hushwire_trainer.recipe import MemberRecipe, Recipe
from hushwire_trainer.teaching.lessons import moved, with_lessons

_TEACHERS_SHARE = 0.6


def train(recipe: Recipe, folder: Path, leave_out: Collection[str] = ()) -> None:
    """Started again on the same folder, it keeps what is finished and has not changed."""
    recipe.require_files()
    dataset = assemble(recipe, leave_out)
    examples = dataset.training
    for lessons in recipe.lessons:
        examples, source = with_lessons(examples, lessons, [*dataset.held_out.texts, *leave_out])
        dataset.sources.append(source)
    examples = with_copies(examples, recipe.copies, dataset.marked, recipe.seed)
    natural = np.pad(dataset.natural, (0, len(examples.texts) - len(dataset.natural)))
    examples, natural = examples.labelled(), natural[examples.has_label]
    job = Job(examples, recipe.vectors, folder, recipe.seed, learned=recipe.vocabulary.learned)
    for member in recipe.members.values():
        if not module_for(member.model):
            study.check(member.model, job)
    _say(f"Training on {len(examples.texts):,} rows; {len(dataset.held_out.texts):,} held out.")

    checkpoints = Checkpoints(job)
    words = [recipe.vocabulary, *(f"{p}:{p.stat().st_size}" for p in recipe.vectors.values())]
    if not checkpoints.restore(VOCABULARY, words):
        _add_vocabulary(recipe, dataset, job)
        checkpoints.save(VOCABULARY)
    examples, owners = as_passages(examples, job.store.get(VOCABULARY), job.store.get(BLAME))
    job.examples, natural = examples, natural[owners]
    teacher_scores: dict[str, Floats] = {}
    # The steps that decide the words and their vectors, on which every later member rests.
    basis = [VOCABULARY]
    for name, member in recipe.members.items():
        started = monotonic()
        if checkpoints.restore(name, [member, PASSAGES], after=[*basis, *member.teachers]):
            _say(f"{name}: kept from an earlier start.")
        else:
            factors = np.where(natural, 1, member.other_rows).astype(np.float32)
            targets = _targets(job, member.teachers, teacher_scores)
            taught = replace(examples, targets=targets, weights=examples.weights * factors)
            job.parts[name] = _fit(name, member, replace(job, examples=taught))
            checkpoints.save(name)
            _say(f"{name}: fitted in {monotonic() - started:.0f} s.")
        if job.learned and member.network and basis == [VOCABULARY]:
            basis.append(name)
            job.store = PartStore(folder, job.parts)

    run = TrainingRun(
        name=recipe.name,
        labels=recipe.labels,
        parts=job.parts,
        passages=PASSAGES.model_copy(update={"in_context": recipe.in_context}),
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
    rows = dataset.training.labelled()
    words, matrix = build_vocabulary(rows, recipe.vocabulary, recipe.vectors, recipe.seed)
    job.parts[VOCABULARY] = vocabulary.save(words, job.folder, VOCABULARY)
    blames = fit_blame(rows, dataset.marked, words, matrix)
    job.parts[BLAME] = vocabulary.save_blame(blames, job.folder, BLAME)
    if matrix is not None:
        job.parts[VECTORS] = vectors.save(vectors.quantise(matrix), job.folder, VECTORS)


def _targets(job: Job, teachers: tuple[str, ...], teacher_scores: dict[str, Floats]) -> Floats:
    """The labels, moved towards the teachers' scores, which also fill in unknown ones."""
    if not teachers:
        return job.examples.targets
    for teacher in teachers:
        if teacher not in teacher_scores:
            teacher_scores[teacher] = expit(_margins(job.parts[teacher], job))
    scores = np.mean([teacher_scores[name] for name in teachers], axis=0)
    return moved(job.examples.targets, scores, _TEACHERS_SHARE)


def _margins(part: Part, job: Job) -> Floats:
    if part.kind == "network" and part.uses["reader"] == VOCABULARY:
        from hushwire_trainer.members.network import margins  # TensorFlow takes seconds to import.

        return margins(part, job)
    return original(part, job.store).margins(job.passages())


def _fit(name: str, member: MemberRecipe, job: Job) -> Part:
    if not (module := module_for(member.model)):
        return study.fit(member.model, name, job)
    part: Part = module.fit(name, member, job)
    return part
