"""Folds scikit-learn's linear models into a word table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from hushwire.arrays import Floats
from hushwire.bundle.parts import Member, Part, Shelf
from hushwire.bundle.word_table import WINDOW, evidence
from hushwire.text.batch import Batch, Pipeline
from hushwire.text.pooling import SMOOTHING, pool
from hushwire.text.tokens import Tokens


def word_presence(tokens: Tokens, words: int) -> sparse.csr_matrix:
    """A row per comment: which words it has, over the root of their number."""
    bounds = np.append(0, np.cumsum(tokens.lengths))
    places = np.arange(bounds[-1]) + np.repeat(tokens.starts - bounds[:-1], tokens.lengths)
    presence = sparse.csr_matrix(
        (np.ones(len(places), np.float32), tokens.ids[places], bounds), (len(tokens), words)
    )
    presence.sum_duplicates()
    counts = np.diff(presence.indptr)
    presence.data[:] = np.repeat(1 / np.sqrt(counts + SMOOTHING), counts)
    return presence


@dataclass(frozen=True)
class LinearModel:
    """For each label, a regression on the features of a comment's words, and one on `evidence`."""

    word_features: sparse.csr_matrix
    """A row per word."""
    regressions: list[Any]
    heads: list[Any]

    def table(self) -> Floats:
        weights = np.vstack([regression.coef_ for regression in self.regressions])
        return np.ascontiguousarray(self.word_features @ weights.T, np.float32)


def head_inputs(figures: list[Floats], label: int) -> Floats:
    return np.column_stack([figure[label % len(figure)] for figure in figures])


@dataclass(frozen=True)
class _Original:
    pipeline: Pipeline
    model: LinearModel

    def margins(self, batch: Batch) -> Floats:
        return batch.shared(self.pipeline.tokens).worst_window(WINDOW, self._read)

    def _read(self, tokens: Tokens) -> Floats:
        word_features = self.model.word_features
        features = word_presence(tokens, word_features.shape[0]) @ word_features
        whole = [r.decision_function(features) - r.intercept_ for r in self.model.regressions]
        _, peaks = pool(tokens.ids, tokens.starts, tokens.lengths, self.model.table())
        figures = evidence(tokens, np.array(whole, np.float32), peaks)
        return np.column_stack(
            [h.decision_function(head_inputs(figures, i)) for i, h in enumerate(self.model.heads)]
        )


def original(part: Part, shelf: Shelf) -> Member:
    return _Original(shelf.get(part.uses["pipeline"]), joblib.load(shelf.path(part, "model")))


def convert(part: Part, shelf: Shelf, folder: Path) -> Part:
    model: LinearModel = joblib.load(shelf.path(part, "model"))
    head = np.array([[*head.coef_[0], *head.intercept_] for head in model.heads], np.float32)
    name = f"{shelf.path(part, 'model').stem}.npz"
    np.savez_compressed(folder / name, table=model.table(), head=head.T)
    return Part(kind="word_table", files={"arrays": name}, uses=part.uses)
