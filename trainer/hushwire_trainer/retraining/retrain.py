"""One unattended retraining: gather, train, export, compare, promote."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hushwire import Moderator
from hushwire.bundle.bundle import SHIPPED, Bundle, read_manifest
from hushwire.bundle.pointer import follow, history
from hushwire.drafts import remove_abandoned, scratch_in, writing
from hushwire.errors import HushwireError, explain
from hushwire.policy.flagging import labels_on
from hushwire.runtime.promotion import initialise, promote
from hushwire.settings import Settings
from hushwire_export.export import export
from hushwire_export.run import LINEAGE, Lineage
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.recipe import CorpusRecipe, Recipe
from hushwire_trainer.retraining.adapt import adapt
from hushwire_trainer.retraining.comparison import compare
from hushwire_trainer.retraining.report import write_report
from hushwire_trainer.retraining.rows import Layout, Rows
from hushwire_trainer.train import train


class Status(IntEnum):
    """The exit status. 1 is an error and 2 a wrong command line, as for every command."""

    PASSED = 0
    REFUSED = 3
    NOTHING_NEW = 4


@dataclass(frozen=True)
class Request:
    files: Sequence[Path]
    tests: Sequence[Path]
    out: Path
    layout: Layout = field(default_factory=Layout)
    recipe: Recipe | None = None
    promote: bool = False
    report: Path | None = None


@dataclass(frozen=True)
class Outcome:
    status: Status
    report: str
    candidate: Path | None = None


def retrain(request: Request, settings: Settings) -> Outcome:
    """The pointer moves last, and only for a candidate that is nowhere worse."""
    current = _load(_current_folder(request, settings), settings)
    labels = _labels(request.recipe, current, settings)
    if not (request.files or settings.feedback.topic or request.recipe):
        raise HushwireError("there is nothing to learn from. Name a file, or set feedback.topic.")
    request.out.mkdir(parents=True, exist_ok=True)
    remove_abandoned(request.out)  # A killed run's comments go, even if there is nothing new.
    if request.report:
        # An earlier report must not pass for that of a run which ends in an error.
        request.report.parent.mkdir(parents=True, exist_ok=True)
        request.report.unlink(missing_ok=True)

    defaults = current.manifest.thresholds
    if request.recipe:
        defaults = {label: request.recipe.thresholds.get(label, 0.5) for label in labels}
    on = labels_on(defaults, settings.policy)
    rows = Rows(request.files, request.tests, labels, on, request.layout, settings)
    lineage = _lineage(current.folder)
    known = not rows.training.texts or (lineage and lineage.digest == rows.digest)
    if known and not request.recipe:
        lines = [f"# Nothing new: {current.model} stays\n", *(f"- {n}" for n in rows.notes)]
        report = "\n".join(lines) + "\n"
        return _finish(request, Outcome(Status.NOTHING_NEW, report))

    base = _base(current, lineage, rows, request, settings)
    taught = rows.to_teach(current if base == current.folder else _load(base, settings))
    folder = _build(request, rows, taught, base)
    candidate = _load(folder, settings)
    comparison = compare(current, candidate, rows.test)
    if not comparison.passed:
        status, headline = Status.REFUSED, "Refused: {} is worse than {}"
    elif request.promote:
        _promote(folder, current, settings)
        status, headline = Status.PASSED, "Promoted: {} replaces {}"
    else:
        status, headline = Status.PASSED, "Passed: {} could replace {}"
    notes = [*rows.notes, f"The candidate is in {folder}."]
    headline = headline.format(candidate.model, current.model)
    report = write_report(headline, notes, comparison, rows.test)
    return _finish(request, Outcome(status, report, folder))


def _finish(request: Request, outcome: Outcome) -> Outcome:
    beside = outcome.candidate and Path(f"{outcome.candidate}.md")
    for path in filter(None, (beside, request.report)):
        with writing(path):
            path.write_text(outcome.report, "utf-8")
    return outcome


def _current_folder(request: Request, settings: Settings) -> Path:
    path = settings.model.bundle
    if request.promote and (path is None or path.is_dir()):
        raise HushwireError(
            "--promote needs a pointer to move. Name one with --bundle or model.bundle."
        )
    return SHIPPED if path is None or (request.promote and not path.exists()) else path


def _load(folder: Path, settings: Settings) -> Moderator:
    model = settings.model.model_copy(update={"bundle": folder, "device": "cpu"})
    return Moderator(model, settings.policy)


def _labels(recipe: Recipe | None, current: Moderator, settings: Settings) -> tuple[str, ...]:
    """The candidate's. A recipe that could not stand in for the current bundle is refused now."""
    if recipe is None:
        return current.labels
    if not set(current.labels) <= set(recipe.labels):
        raise HushwireError(
            f"the recipe needs every label of {current.model}: "
            f"{', '.join(current.labels)}. --bundle names the bundle to compare with."
        )
    if settings.model.preset not in (None, *recipe.ensembles):
        raise HushwireError(f'the recipe has no preset "{settings.model.preset}" (model.preset).')
    return recipe.labels


def _lineage(folder: Path) -> Lineage | None:
    path = folder / LINEAGE
    try:
        return Lineage.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError as error:
        raise HushwireError(f"{path} is damaged: {explain(error)}") from None


def _base(
    current: Moderator, lineage: Lineage | None, rows: Rows, request: Request, settings: Settings
) -> Path:
    """The bundle to adapt: the current one, unless it has learned from these sources already.

    Then it is the one before that. Otherwise a nightly job would learn the same rows ever harder,
    add up each night's forgetting, and never unlearn a comment that was deleted.
    """
    if request.recipe or not lineage or not {s.name for s in rows.sources} >= set(lineage.sources):
        return current.folder
    pointer = settings.model.bundle
    earlier = history(pointer) if pointer and pointer.is_file() else []
    for folder in (*earlier, *request.out.iterdir(), SHIPPED):
        try:
            manifest = read_manifest(folder)
        except HushwireError:
            continue
        if f"{manifest.name}@{manifest.version}" == lineage.base:
            return folder
    rows.notes.append(f"{lineage.base} is gone, so rows that it was adapted to count twice.")
    return current.folder


def _build(request: Request, rows: Rows, taught: Examples, base: Path) -> Path:
    """The run holds comments, so it goes away again, and only the bundle stays."""
    with writing(request.out), scratch_in(request.out) as scratch:
        if request.recipe:
            _train(request.recipe, rows, taught, scratch)
        else:
            adapt(Bundle(base), rows, taught, scratch / "run")
        manifest = export(scratch / "run", scratch / "bundle")
        folder = request.out / f"{manifest.name}-{manifest.version}"
        # A version names its content, so a folder of that name is this very bundle.
        if not folder.exists():
            (scratch / "bundle").rename(folder)
    return folder


def _train(recipe: Recipe, rows: Rows, taught: Examples, scratch: Path) -> None:
    deleted = [text for own in recipe.corpora for text in rows.deleted_texts(own.paths, own)]
    labelled = np.flatnonzero(~np.isnan(taught.targets).all(axis=1))
    if len(labelled):
        path = scratch / "new labels.jsonl"
        with path.open("w", encoding="utf-8") as file:
            for row in labelled:
                text, targets = taught.texts[row], taught.targets[row]
                values = (None if np.isnan(target) else target for target in targets.tolist())
                cells = dict(zip(recipe.labels, values, strict=True))
                print(json.dumps({"text": text, **cells}), file=file)
        # First, so that a decision overrules the corpora. Moderators see no natural sample.
        credit = f"From {', '.join(source.name for source in rows.sources)}."
        new = CorpusRecipe(paths=(path,), credit=credit, natural=False, hold_out=0)
        recipe = recipe.model_copy(update={"corpora": (new, *recipe.corpora)})
    train(recipe, scratch / "run", leave_out=[*rows.test.texts, *deleted])


def _promote(folder: Path, current: Moderator, settings: Settings) -> None:
    pointer = settings.model.bundle
    assert pointer is not None
    # A new pointer begins with the shipped model, so that there is something to roll back to.
    initialise(pointer, None, settings)
    if read_manifest(follow(pointer)).version != current.manifest.version:
        raise HushwireError(
            f"{pointer} moved while {folder} was trained, so that was not promoted. Retrain."
        )
    promote(folder, pointer, settings)
