"""Adapts a word table: small changes to the words of the new rows, and to words like them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from hushwire.arrays import Floats, Indices
from hushwire.bundle.bundle import Bundle
from hushwire.bundle.calibration import Calibrator
from hushwire.bundle.manifest import VECTORS
from hushwire.bundle.parts import Part
from hushwire.bundle.vectors import VectorTable
from hushwire.bundle.word_table import WordTable
from hushwire.text.word_index import FIRST_WORD
from hushwire_export.word_table import word_presence
from hushwire_trainer.retraining.rehearsal import Lesson

_STEPS, _RATE = 60, 0.6
_ANCHORS = 1024
"""The words of the new rows whose neighbours move with them."""
_OWN, _SHARED = 0.4, 1.2
"""How far a word is expected to move, by itself and with its neighbours."""
_SHARPNESS = 3.0
_MOST_FREEDOM = 2.5


def adapt_word_table(base: Bundle, name: str, lesson: Lesson, folder: Path) -> Part:
    """The part, in the form that is served.

    The change is the likeliest under a Gaussian prior. So a word that few rows speak of moves
    little, and one that the old corpora had often moves less still.
    """
    member: WordTable = base.shelf.get(name)
    calibrator, new = Calibrator(base.manifest.members[name]), lesson.new_rows
    presence = word_presence(lesson.batch.shared(member.pipeline.tokens), len(member.table))
    used = np.unique(presence.indices)
    by_word = presence[:, used].T.tocsr()
    freedom = _freedom(base.vocabulary.costs[:, :1].astype(np.float32))

    def gradient(change: Floats) -> Floats:
        """As if margins were linear in the table, which is near enough for a direction."""
        table = member.table.copy()
        table[used] += freedom[used] * change
        scores = calibrator(replace(member, table=table).margins(lesson.batch))
        errors = lesson.weights[:, None] * (scores - lesson.targets)
        return np.asarray(freedom[used] * (by_word @ errors))

    own = np.zeros_like(member.table[used])
    vectors = base.shelf.get(VECTORS) if VECTORS in base.manifest.parts else None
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
    part, table = base.manifest.parts[name], (member.table + freedom * change).astype(np.float32)
    np.savez_compressed(folder / part.files["arrays"], table=table, head=member.head)
    return part


def _freedom(costs: Floats) -> Floats:
    """How readily each word moves: 1 for a word of the usual rarity, and less for commoner ones."""
    usual = np.average(costs, weights=np.exp(costs / -10))
    freedom = np.minimum((costs / usual) ** 2, _MOST_FREEDOM, dtype=np.float32)
    freedom[:FIRST_WORD] = 0.1
    return np.asarray(freedom)


def _likeness(vectors: VectorTable | None, words: Indices, anchors: Indices) -> Floats:
    """From 1 for the same word down to nearly 0 for one that has nothing to do with it."""
    if vectors is None:
        return np.zeros((len(words), 0), np.float32)
    left, right = (vectors.rows(ids.astype(np.int32)) for ids in (words, anchors))
    for rows in (left, right):
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    return np.asarray(np.exp(_SHARPNESS * (left @ right.T - 1)))
