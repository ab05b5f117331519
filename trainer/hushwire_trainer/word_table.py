"""Fits the linear model that export folds into a word table."""

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans

from hushwire.arrays import Floats
from hushwire.bundle.word_table import evidence
from hushwire.text.pooling import pool
from hushwire.text.tokens import Tokens
from hushwire_export.regression import fit_soft
from hushwire_export.word_table import LinearModel, head_inputs, word_presence

_FREEDOM = 5.0
_NEIGHBOURHOODS, _DIRECTIONS = 1024, 16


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


def fit_word_table(
    tokens: Tokens, words: int, vectors: Floats | None, targets: Floats, weights: Floats
) -> LinearModel:
    presence = word_presence(tokens, words)
    per_word = word_features(presence, vectors)
    features = presence @ per_word
    model = LinearModel(per_word, [fit_soft(features, t, weights, _FREEDOM) for t in targets.T], [])
    figures = evidence(tokens, *pool(tokens.ids, tokens.starts, tokens.lengths, model.table()))
    for label, column in enumerate(targets.T):
        model.heads.append(fit_soft(head_inputs(figures, label), column, weights, 1.0))
    return model
