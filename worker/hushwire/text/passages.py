"""Cuts comments into passages, and gives each comment the scores of its worst one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt, model_validator

from hushwire.arrays import Bytes, Floats, Ids, Indices
from hushwire.schema import Schema
from hushwire.text.batch import Batch
from hushwire.text.compiled import kernel
from hushwire.text.sentences import sentences
from hushwire.text.tokens import Tokens
from hushwire.text.vocabulary import Reading


class PassageRule(Schema):
    """A comment of up to `window` words is one passage.

    A longer one is cut into sentences, if the rule has a `short_sentence`. What is still too
    long gives overlapping windows. Earlier bundles also judge the rudest `excerpt` words of
    each such window by themselves.
    """

    window: PositiveInt
    overlap: NonNegativeInt
    short_sentence: PositiveInt | None = None
    """Neighbours with fewer words are also judged together, so stops can't break up a threat."""
    in_context: tuple[str, ...] = ()
    """Labels that speak of a whole comment's tone, so that its other passages count as well."""
    certainty: PositiveInt = 5
    """For those labels, the worst passage outweighs the mean by its probability to this power."""
    excerpt: NonNegativeInt = 0
    nearness: tuple[NonNegativeInt, ...] = ()
    """How much each word around the middle of an excerpt counts in choosing it."""
    full_weight_from: PositiveInt = 1
    """In a comment of fewer words, an excerpt's probability is raised to √(this / words)."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if max(self.overlap + 1, self.excerpt) > self.window:
            raise ValueError("the overlap or the excerpt is too long for the window")
        return self


@dataclass(frozen=True)
class Passages:
    """Passage `i` is the first of comment `i`. Further ones follow, comment by comment."""

    batch: Batch
    comments: int
    owners: Indices
    """The comment of each passage."""
    powers: Floats
    """What the probabilities of each further passage are raised to: 1, or more for an excerpt."""

    def worst(self, scores: Floats, in_context: Sequence[int] = (), certainty: int = 0) -> Floats:
        """Each comment's highest probability for each label. This overwrites `scores`.

        In the columns `in_context`, a worst passage that is not certain is moved towards the mean.
        """
        if (self.powers > 1).any():
            scores[self.comments :] **= self.powers[:, None]
        means = {at: np.bincount(self.owners, scores[:, at]) / self.counts for at in in_context}
        worst = self._highest(scores)
        for at, mean in means.items():
            worst[:, at] = mean + (worst[:, at] - mean) * worst[:, at] ** certainty
        return worst

    @property
    def counts(self) -> Indices:
        """The number of passages of each comment."""
        return np.bincount(self.owners)

    def worst_window(self, margins: Floats) -> Floats:
        """Each comment's highest margin. Excerpts are left out, as only probabilities discount."""
        margins = margins.copy()
        margins[self.comments :][self.powers > 1] = -np.inf
        return self._highest(margins)

    def deciding(self, scores: Floats) -> Batch:
        """For each comment, the passage that gives it its highest probability."""
        highest = scores.max(axis=1) ** np.append(np.ones(self.comments), self.powers)
        order = np.lexsort((-highest, self.owners))
        return self.batch.take(order[np.searchsorted(self.owners[order], range(self.comments))])

    def _highest(self, values: Floats) -> Floats:
        first, owners = values[: self.comments], self.owners[self.comments :]
        if len(owners):
            bounds = np.flatnonzero(np.diff(owners, prepend=-1))
            further = np.maximum.reduceat(values[self.comments :], bounds)
            first[owners[bounds]] = np.maximum(first[owners[bounds]], further)
        return first


def cut(reading: Reading, rule: PassageRule, blame: Bytes) -> Passages:
    """`blame` says for each word how likely it is to be abuse. Sentences need the words' places."""
    whole = reading.tokens
    pieces = whole.starts, whole.lengths, np.arange(len(whole))
    if rule.short_sentence:
        pieces = sentences(reading, rule.window, rule.short_sentence)
    starts, lengths, owners, powers = _cut(
        whole.ids, len(whole), *pieces, blame, np.array(rule.nearness, np.int32),
        rule.window, rule.overlap, rule.excerpt, rule.full_weight_from,
    )  # fmt: skip
    tokens = Tokens(whole.ids, starts, lengths)
    batch = Batch.already_read(
        len(tokens), {reading.reader.tokens: tokens}, lambda: reading.texts_of(tokens, owners)
    )
    return Passages(batch, len(whole), owners, powers)


@kernel
def _cut(
    ids: Ids,
    comments: int,
    starts: Indices,
    lengths: Indices,
    rows: Indices,
    blame: Bytes,
    nearness: Ids,
    window: int,
    overlap: int,
    excerpt: int,
    full_weight_from: int,
) -> tuple[Indices, Indices, Indices, Floats]:
    """The start, length and comment of every passage, and the powers of the further ones.

    It is given the same of the pieces of the comments, in order.
    """
    stride, reach = window - overlap, len(nearness) // 2
    counts = 1 + (np.maximum(lengths - window, 0) + stride - 1) // stride
    total = counts.sum() + (counts[counts > 1].sum() if excerpt else 0)
    begins, sizes, owners = np.empty(total, np.int64), np.empty(total, np.int64), np.arange(total)
    powers = np.ones(total - comments, np.float32)
    heat, around = np.zeros(window + len(nearness), np.int32), np.empty(window, np.int32)
    at = comments
    for piece in range(len(starts)):
        row, size = rows[piece], min(lengths[piece], window)
        for number in range(counts[piece]):
            # The last window moves back, so that it is full and ends where the piece does.
            start = starts[piece] + min(number * stride, lengths[piece] - size)
            if number or (piece and rows[piece - 1] == row):
                begins[at], sizes[at], owners[at] = start, size, row
                at += 1
            else:
                begins[row], sizes[row] = start, size
            if not excerpt or counts[piece] == 1:
                continue
            words, middle = ids[start : start + window], 0
            for word in range(window):
                heat[reach + word], around[word] = np.int32(blame[np.uint32(words[word])]) ** 2, 0
            for near in range(len(nearness)):
                weight, shifted = nearness[near], heat[near:]
                for word in range(window):
                    around[word] += weight * shifted[word]
            for word in range(window):
                # Pack the position into the score, so that one max() finds both.
                middle = max(middle, around[word] * window + word)
            shift = min(max(middle % window - excerpt // 2, 0), window - excerpt)
            begins[at], sizes[at], owners[at] = start + shift, excerpt, row
            powers[at - comments] = np.sqrt(max(full_weight_from / lengths[piece], 1))
            at += 1
    return begins, sizes, owners, powers
