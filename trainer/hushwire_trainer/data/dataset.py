"""Joins a recipe's corpora into the rows that train and the rows that are held out."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from hushwire.arrays import Bools, Floats
from hushwire.bundle.manifest import TrainingSource
from hushwire.errors import HushwireError
from hushwire.files.table import ReadOptions, open_table
from hushwire_export.run import HeldOut
from hushwire_trainer.data.corpora import Corpus, read_corpus
from hushwire_trainer.data.examples import Examples, text_hash, text_key, weights_for_rate
from hushwire_trainer.recipe import CorpusRecipe, Labelled, Recipe

_FEWEST_POSITIVES = 5


@dataclass(frozen=True)
class Dataset:
    training: Examples
    natural: Bools
    """Which training rows come from a natural corpus."""
    held_out: HeldOut
    marked: dict[str, list[int]]
    """The abusive characters of those training texts that a corpus marks."""
    sources: list[TrainingSource]


@dataclass
class _Row:
    text: str
    targets: Floats
    weight: float
    source: str
    held_out: bool = False
    natural_weight: float = 0.0


@dataclass
class _Rows:
    """One row for each distinct text. The first corpus to know a label has the say on it."""

    by_text: dict[str, _Row] = field(default_factory=dict)

    def add(self, row: _Row, hold_out: float, seed: int) -> None:
        key = text_key(row.text)
        kept = self.by_text.setdefault(key, row)
        kept.targets = np.where(np.isnan(kept.targets), row.targets, kept.targets)
        kept.natural_weight = kept.natural_weight or row.natural_weight
        # By hash, so that a text keeps its side when corpora grow.
        kept.held_out |= zlib.crc32(key.encode("utf-8", "surrogatepass"), seed) < hold_out * 2**32


def assemble(recipe: Recipe, leave_out: Iterable[str] = ()) -> Dataset:
    rows, sources = _Rows(), []
    marked: dict[str, list[int]] = {}
    for wanted in recipe.corpora:
        if wanted.unlabelled:
            texts = _read(wanted, (), {}).texts
            targets = np.full((len(texts), len(recipe.labels)), np.nan, np.float32)
            corpus = Corpus(texts, recipe.labels, targets, np.ones(len(texts), "f"), {})
        elif wanted.spans_column is None:
            corpus = _read(wanted, recipe.labels, {})
        else:
            marked |= (spans := _read_spans(wanted, wanted.spans_column))
            targets = np.full((len(spans), len(recipe.labels)), np.nan, np.float32)
            targets[:, 0] = 1
            corpus = Corpus(list(spans), recipe.labels, targets, np.ones(len(spans), "f"), {})
        name = ", ".join(path.name for path in wanted.paths)
        credit, written = wanted.credit, wanted.model_written
        sources.append(
            TrainingSource(name=name, rows=len(corpus.texts), credit=credit, model_written=written)
        )
        natural = _natural_weights(corpus, wanted).tolist()
        for text, labels, weight in zip(corpus.texts, corpus.targets, natural, strict=True):
            row = _Row(text, labels, wanted.weight, name, natural_weight=weight)
            rows.add(row, wanted.hold_out, recipe.seed)

    if recipe.labelled:
        sources.append(_relabel(rows, recipe.labelled, recipe.labels))
    for text in leave_out:
        rows.by_text.pop(text_key(text), None)
    training = [row for row in rows.by_text.values() if not row.held_out]
    held = [row for row in rows.by_text.values() if row.held_out]
    _check_classes("training", training, recipe.labels)
    _check_classes("held-out", [row for row in held if row.natural_weight], recipe.labels[:1])
    return Dataset(
        Examples(
            [row.text for row in training],
            recipe.labels,
            np.array([row.targets for row in training]),
            np.array([row.weight for row in training], np.float32),
        ),
        np.array([row.natural_weight > 0 for row in training]),
        HeldOut(
            [row.text for row in held],
            np.array([row.targets for row in held]),
            np.array([row.natural_weight for row in held], np.float32),
            [row.source for row in held],
        ),
        {row.text: marked[row.text] for row in training if row.text in marked},
        sources,
    )


def _relabel(rows: _Rows, wanted: Labelled, labels: tuple[str, ...]) -> TrainingSource:
    """These labels overrule a corpus's own, which may have asked another question."""
    stored = read_corpus([wanted.path], labels, options=ReadOptions(text_column="hash"))
    by_hash, count = dict(zip(stored.texts, stored.targets, strict=True)), 0
    for row in rows.by_text.values():
        if (targets := by_hash.get(text_hash(row.text))) is not None:
            row.targets = np.where(np.isnan(targets), row.targets, targets)
            row.weight, count = wanted.weight, count + 1
    return TrainingSource(name=f"{wanted.path.name}, by hash", rows=count, credit=wanted.credit)


def _read(wanted: CorpusRecipe, labels: tuple[str, ...], only: dict[str, str]) -> Corpus:
    where = wanted.where | only
    return read_corpus(wanted.paths, labels, columns=wanted.columns, where=where, options=wanted)


def _read_spans(wanted: CorpusRecipe, column: str) -> dict[str, list[int]]:
    spans = {}
    for path in wanted.paths:
        with open_table(path, wanted) as table:
            text_column, name = table.text_column(), table.column(column, flag="spans_column")
            for batch in table:
                cells = zip(batch.rows, batch.texts(text_column), batch.cells(name), strict=True)
                for row, text, cell in cells:
                    try:
                        spans[text] = [int(offset) for offset in json.loads(cell)]
                    except (ValueError, TypeError):
                        problem = f"{path}, row {row}: {name!r} is not a list such as [3, 4, 5]."
                        raise HushwireError(problem) from None
    return spans


def _natural_weights(corpus: Corpus, wanted: CorpusRecipe) -> Floats:
    """Weights under which the corpus has its natural rate of the main label; 0 if it has none."""
    if isinstance(wanted.natural, bool):
        return np.full(len(corpus.texts), wanted.natural and not wanted.unlabelled, np.float32)
    positive = corpus.targets[:, 0] > 0.5
    rate = (_read(wanted, corpus.labels, wanted.natural).targets[:, 0] > 0.5).mean()
    return weights_for_rate(positive, rate)


def _check_classes(side: str, rows: list[_Row], labels: tuple[str, ...]) -> None:
    for column, label in enumerate(labels):
        positives = sum(row.targets[column] > 0.5 for row in rows)
        negatives = sum(row.targets[column] <= 0.5 for row in rows)
        if min(positives, negatives) < _FEWEST_POSITIVES:
            files = ", ".join(dict.fromkeys(row.source for row in rows)) or "the corpora"
            raise HushwireError(
                f'The {side} rows of {files} have {positives} that are "{label}" and {negatives} '
                f"that are not. At least {_FEWEST_POSITIVES} of each are needed."
            )
