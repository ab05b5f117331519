"""Turns labelled comments into labelled passages, which are what a member is asked to judge."""

import numpy as np
from scipy import sparse

from hushwire.arrays import Bytes, Floats, Indices
from hushwire.text.passages import PassageRule, cut
from hushwire.text.vocabulary import Vocabulary
from hushwire_export.word_table import word_presence
from hushwire_trainer.data.examples import Examples

PASSAGES = PassageRule(window=44, overlap=12, short_sentence=4)
"""The rule that members are trained for, and that their bundle declares."""

_MOST = 6
"""Passages kept of one comment. The rest of a long rant adds little."""
_ABSENT = 0.1


def as_passages(comments: Examples, reader: Vocabulary, blame: Bytes) -> tuple[Examples, Indices]:
    """The passages, and the comment of each.

    A comment scores as its worst passage. So each label that holds goes to the passage whose words
    speak most for it, and is unknown for the others. Those share the comment's weight.
    """
    passages = cut(reader.read(comments.texts), PASSAGES, blame)
    owners, targets = passages.owners, comments.targets[passages.owners]
    presence = word_presence(passages.batch.shared(reader.tokens), len(reader))
    evidence = _evidence(presence, targets, passages.counts[owners])
    ranks = np.column_stack([_ranks(column, owners) for column in evidence.T])
    holds = targets > _ABSENT
    main = (ranks[:, 0] == 0) | (holds & (ranks == 0)).any(axis=1)
    targets[holds & (ranks > 0)] = np.nan
    kept = np.flatnonzero(main | (ranks[:, 0] < _MOST))
    owners, lesser = owners[kept], ~main[kept]
    weights = comments.weights[owners]
    weights[lesser] /= np.bincount(owners[lesser])[owners[lesser]]
    texts = list(passages.batch.take(kept).texts)
    return Examples(texts, comments.labels, targets[kept], weights), owners


def _evidence(presence: sparse.csr_matrix, targets: Floats, counts: Indices) -> Floats:
    """For each passage and label, how much commoner the label is where its words occur."""
    shares = 1 / counts[:, None]
    holding, known = shares * np.nan_to_num(targets), shares * ~np.isnan(targets)
    rates = (holding.sum(axis=0) + 1) / (known.sum(axis=0) + 2)
    lift = (presence.T @ holding + rates) / (presence.T @ known + 1) / rates
    return np.asarray(presence @ np.log(np.maximum(lift, 1)) ** 2)


def _ranks(values: Floats, owners: Indices) -> Indices:
    """Each passage's place among those of its comment, from 0 for the highest."""
    order, ranks = np.lexsort((-values, owners)), np.empty_like(owners)
    ranks[order] = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    return ranks
