"""Folds scikit-learn's linear models into a word table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from hushwire.arrays import Floats
from hushwire.members.kernels.pooling import SMOOTHING, pool
from hushwire.members.member import Member
from hushwire.members.word_table import evidence, heated
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch, Reader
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
    reader: Reader
    model: LinearModel
    heated: int

    def margins(self, passages: Batch) -> Floats:
        tokens = passages.shared(self.reader.tokens)
        word_features = self.model.word_features
        features = word_presence(tokens, word_features.shape[0]) @ word_features
        whole = [r.decision_function(features) - r.intercept_ for r in self.model.regressions]
        _, peaks = pool(tokens.ids, tokens.starts, tokens.lengths, self.model.table())
        figures = evidence(tokens, np.array(whole, np.float32), peaks[: self.heated])
        return np.column_stack(
            [h.decision_function(head_inputs(figures, i)) for i, h in enumerate(self.model.heads)]
        )


def original(part: Part, store: PartStore) -> Member:
    model: LinearModel = joblib.load(store.path(part, "model"))
    return _Original(store.get(part.uses["reader"]), model, heated(part, len(model.heads)))


def convert(part: Part, store: PartStore, folder: Path) -> Part:
    model: LinearModel = joblib.load(store.path(part, "model"))
    head = np.array([[*head.coef_[0], *head.intercept_] for head in model.heads], np.float32)
    name = f"{store.path(part, 'model').stem}.npz"
    np.savez_compressed(folder / name, table=model.table(), head=head.T)
    return part.model_copy(update={"files": {"arrays": name}})
