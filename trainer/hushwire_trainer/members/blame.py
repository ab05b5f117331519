"""Learns which words are the abuse in an abusive comment."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.special import logit

from hushwire.arrays import Floats
from hushwire.text.batch import Batch
from hushwire.text.vocabulary import Vocabulary
from hushwire.text.words.index import FIRST_WORD
from hushwire.text.words.odd_words import KEYS
from hushwire_export.regression import fit_soft
from hushwire_export.word_table import word_presence
from hushwire_trainer.data.examples import Examples


def fit_blame(
    examples: Examples,
    marked: Mapping[str, list[int]],
    vocabulary: Vocabulary,
    vectors: Floats | None,
) -> Floats:
    """For each word, a probability.

    Without marked spans it is the share of the word's comments that are abusive. With them it is
    how often the word is marked, which that share and its vector predict for unmarked words.
    """
    presence = word_presence(vocabulary.tokens(Batch(examples.texts)), len(vocabulary)).sign()
    abuse = np.nan_to_num(examples.targets)
    comments = presence.T @ np.ones(len(abuse))
    rate = abuse.max(axis=1).mean()
    blame = (presence.T @ abuse.max(axis=1) + 2 * rate) / (comments + 2)
    if marked:
        reading = vocabulary.read(list(marked), KEYS)
        offsets = [set(offsets) for offsets in marked.values()]
        rows = np.repeat(np.arange(len(marked)), reading.tokens.lengths)
        starts = reading.in_code_points(rows, reading.starts).tolist()
        hits = [start in offsets[row] for row, start in zip(rows.tolist(), starts, strict=True)]
        seen = np.bincount(reading.tokens.ids, minlength=len(vocabulary))
        shares = np.bincount(reading.tokens.ids, hits, len(vocabulary)) / np.maximum(seen, 1)
        by_label = (presence.T @ abuse + 0.05) / (comments[:, None] + 2)
        general = [logit(blame)[:, None] / 2, logit(by_label) / 2, np.log1p(comments)[:, None] / 5]
        dense = np.hstack(general if vectors is None else [*general, vectors / 4])
        features = sparse.hstack([sparse.eye(len(vocabulary)), dense], format="csr")
        regression = fit_soft(features, np.where(seen, shares, np.nan), seen, 0.3)
        blame = regression.predict_proba(features)[:, 1]
    blame[:FIRST_WORD] = np.minimum(blame[:FIRST_WORD], 0.01)
    return np.asarray(blame, np.float32)
