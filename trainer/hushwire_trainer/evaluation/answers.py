"""A moderator's plain yes or no: whether a comment should have been flagged, but not what for."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from hushwire.arrays import Floats
from hushwire.files.table import ReadOptions
from hushwire.policy.gravity import DISTRESS
from hushwire_export.quality.truth import KINDS_OF_TOXIC, TOXIC, any_holds, columns
from hushwire_trainer.data.corpora import Corpus, read_corpus

_BROAD = ("bullying", TOXIC, "insult")
_NARROW = (*KINDS_OF_TOXIC, "harm_urging", "sexual", DISTRESS)
_ANSWER = "yes or no"
"""Stands for the column of answers among the labels that are read."""


def read_answered(
    paths: Sequence[Path],
    labels: tuple[str, ...],
    column: str | None,
    options: ReadOptions,
    extra: Sequence[str] = (),
) -> tuple[Corpus, Floats]:
    """The comments with their labels, and the answers in `column`, with NaN where there is none."""
    if column is None:
        corpus = read_corpus(paths, labels, extra=extra, options=options)
        return corpus, np.full(len(corpus.texts), np.nan, np.float32)
    names = (*labels, _ANSWER)
    read = read_corpus(paths, names, columns={_ANSWER: column}, extra=extra, options=options)
    targets = read.targets[:, :-1]
    # A column of answers may be named after a label without meaning that label.
    targets[:, [label.casefold() == column.strip().casefold() for label in labels]] = np.nan
    return Corpus(read.texts, labels, targets, read.weights, read.extra), read.targets[:, -1]


def broadest(labels: Sequence[str], on: Collection[str]) -> str | None:
    """The label that a yes is taken for. It is a narrow one only if no other label is on."""
    own = [label for label in labels if label in on]
    broad = [label for label in _BROAD if label in own]
    broad += [label for label in own if label not in _NARROW or len(own) == 1]
    return broad[0] if broad else None


def with_answers(
    targets: Floats, answers: Floats, labels: Sequence[str], on: Collection[str]
) -> Floats:
    """The labels, with unknown ones filled in from the answers. Those that are off stay unknown.

    A no rules out each label that is on but `distress`, as a moderator approves a call for help.
    """
    implied = np.full_like(targets, np.nan)
    implied[np.ix_(answers <= 0.5, columns(labels, set(on) - {DISTRESS}))] = 0
    if broad := broadest(labels, on):
        explained = (answers > 0.5) & any_holds(targets, labels, on)
        implied[:, labels.index(broad)] = np.where(explained, np.nan, answers)
    return np.where(np.isnan(targets), implied, targets)
