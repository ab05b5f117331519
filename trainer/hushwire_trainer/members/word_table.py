"""Fits the linear model that export folds into a word table, and adapts such a table."""

from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from sklearn.cluster import MiniBatchKMeans

from hushwire.arrays import Floats, Indices
from hushwire.bundle.manifest import VECTORS, VOCABULARY
from hushwire.members.calibration import Calibrator
from hushwire.members.kernels.pooling import pool
from hushwire.members.vectors import VectorTable
from hushwire.members.word_table import WordTable, evidence
from hushwire.parts import Part
from hushwire.text.words.index import FIRST_WORD
from hushwire_export.regression import fit_soft
from hushwire_export.word_table import LinearModel, head_inputs, word_presence
from hushwire_trainer.members.job import AdaptationJob, Job
from hushwire_trainer.recipe import MemberRecipe

_C = 5.0
"""The inverse of the strength of regularisation."""
_NEIGHBOURHOODS, _DIRECTIONS = 1024, 16

_STEPS, _RATE = 60, 0.6
_ANCHORS = 1024
"""The words of the new rows whose neighbours move with them."""
_OWN, _SHARED = 0.4, 1.2
"""How far a word is expected to move, by itself and with its neighbours."""
_SHARPNESS = 3.0
_LARGEST_SCALE = 2.5


def word_features(presence: sparse.csr_matrix, vectors: Floats | None) -> sparse.csr_matrix:
    """Each word stands for itself and, given vectors, for its neighbourhood and main directions.

    So a word that the corpus has seldom or never still gets the weight of words like it.
    """
    frequencies = np.bincount(presence.indices, minlength=presence.shape[1])
    rarity = np.log((1 + presence.shape[0]) / (1 + frequencies)).astype(np.float32) / 5
    own = sparse.diags(rarity, format="csr")
    if vectors is None or len(vectors) < 4 * _NEIGHBOURHOODS:
        return own
    clusters = MiniBatchKMeans(
        _NEIGHBOURHOODS, init="random", max_iter=5, batch_size=4096, random_state=0
    )
    words = np.arange(len(vectors))
    shared = sparse.csr_matrix((rarity / 2, (words, clusters.fit_predict(vectors))))
    main = vectors[:, np.argsort(-vectors.std(axis=0))[:_DIRECTIONS]] / 10
    return sparse.hstack([own, shared, sparse.csr_matrix(main)], format="csr")


def fit(name: str, _: MemberRecipe, job: Job) -> Part:
    tokens, targets, weights = job.tokens(), job.examples.targets, job.examples.weights
    vectors = job.store.get(VECTORS).dequantised() if VECTORS in job.parts else None
    presence = word_presence(tokens, len(job.store.get(VOCABULARY)))
    per_word = word_features(presence, vectors)
    features = presence @ per_word
    model = LinearModel(per_word, [fit_soft(features, t, weights, _C) for t in targets.T], [])
    figures = evidence(tokens, *pool(tokens.ids, tokens.starts, tokens.lengths, model.table()))
    for label, column in enumerate(targets.T):
        model.heads.append(fit_soft(head_inputs(figures, label), column, weights, 1.0))
    joblib.dump(model, job.folder / f"{name}.joblib")
    files, uses = {"model": f"{name}.joblib"}, {"reader": VOCABULARY}
    return Part(kind="word_table", files=files, uses=uses, options={"heat": "own"})


def adapt(name: str, job: AdaptationJob, folder: Path) -> Part:
    """Small changes to the words of the new rows, and to words like them. The part is a bundle's.

    The change is the likeliest under a Gaussian prior. So a word that few rows speak of moves
    little, and one that the old corpora had often moves less still.
    """
    store = job.pipeline.store
    member: WordTable = store.get(name)
    calibrator, new = Calibrator(job.pipeline.declared.members[name]), job.new_rows
    presence = word_presence(job.passages.shared(member.reader.tokens), len(member.table))
    used = np.unique(presence.indices)
    by_word = presence[:, used].T.tocsr()
    scales = _prior_scales(job.pipeline.reader.costs[:, :1].astype(np.float32))

    def gradient(change: Floats) -> Floats:
        """As if margins were linear in the table, which is near enough for a direction."""
        table = member.table.copy()
        table[used] += scales[used] * change
        scores = calibrator(replace(member, table=table).margins(job.passages))
        errors = job.weights[:, None] * (scores - job.targets)
        return np.asarray(scales[used] * (by_word @ errors))

    own = np.zeros_like(member.table[used])
    vectors = store.get(VECTORS) if VECTORS in store.parts else None
    disputed = used[np.argsort(-np.abs(gradient(own)).sum(axis=1), kind="stable")]
    anchors = disputed[np.isin(disputed, presence[:new].indices)][: _ANCHORS if vectors else 0]
    likeness = _likeness(vectors, used, anchors)
    among = _likeness(vectors, anchors, anchors) + 0.01 * np.eye(len(anchors))
    # Whitened, so that the prior is a plain sum of squares.
    spread = (_SHARED * solve_triangular(cholesky(among), np.eye(len(anchors)))).astype(np.float32)

    state = np.zeros((len(used) + len(anchors), own.shape[1]), np.float32)
    own, shared = state[: len(used)], state[len(used) :]
    momentum, squares = np.zeros_like(state), np.zeros_like(state)
    for step in range(1, _STEPS + 1):
        pull = gradient(_OWN * own + likeness @ (spread @ shared))
        slope = np.vstack([_OWN * pull, spread.T @ (pull.T @ likeness).T]) + state
        momentum += 0.3 * (slope - momentum)
        squares += (slope**2 - squares) / step
        state -= _RATE * (1 - step / (_STEPS + 1)) * momentum / (np.sqrt(squares) + 0.3)

    blocks = np.array_split(np.arange(len(member.table)), 16)
    change = np.vstack([_likeness(vectors, ids, anchors) @ (spread @ shared) for ids in blocks])
    change[used] += _OWN * own
    part, table = store.parts[name], (member.table + scales * change).astype(np.float32)
    np.savez_compressed(folder / part.files["arrays"], table=table, head=member.head)
    return part


def _prior_scales(costs: Floats) -> Floats:
    """How readily each word moves: 1 for a word of the usual rarity, and less for commoner ones."""
    usual = np.average(costs, weights=np.exp(costs / -10))
    scales = np.minimum((costs / usual) ** 2, _LARGEST_SCALE, dtype=np.float32)
    scales[:FIRST_WORD] = 0.1
    return np.asarray(scales)


def _likeness(vectors: VectorTable | None, words: Indices, anchors: Indices) -> Floats:
    """From 1 for the same word down to nearly 0 for one that has nothing to do with it."""
    if vectors is None:
        return np.zeros((len(words), 0), np.float32)
    left, right = (vectors.rows(ids.astype(np.int32)) for ids in (words, anchors))
    for rows in (left, right):
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    return np.asarray(np.exp(_SHARPNESS * (left @ right.T - 1)))
