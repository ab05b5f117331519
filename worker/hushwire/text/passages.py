"""Cuts comments into passages, and gives each comment the scores of its worst one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from hushwire.arrays import Bytes, Floats, Ids, Indices
from hushwire.schema import Schema
from hushwire.text.batch import Batch
from hushwire.text.compiled import kernel
from hushwire.text.tokens import Tokens
from hushwire.text.vocabulary import Reading


class PassageRule(Schema):
    """A comment of up to `window` words is one passage. A longer one gives overlapping windows.

    Models learn to excuse a rude sentence in a long, civil comment, which padding would abuse. So
    the rudest `excerpt` words of each such window are a passage too.
    """

    window: PositiveInt
    overlap: NonNegativeInt
    excerpt: PositiveInt
    nearness: tuple[NonNegativeInt, ...] = Field(min_length=1)
    """How much each word around the middle of an excerpt counts in choosing it."""
    full_weight_from: PositiveInt
    """In a comment of fewer words, an excerpt's probability is raised to √(this / words)."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if max(self.overlap + 1, self.excerpt) > self.window:
            raise ValueError("the overlap or the excerpt is too long for the window")
        return self


@dataclass(frozen=True)
class Passages:
    """Passage `i` is the first window of comment `i`. Further ones follow, comment by comment."""

    batch: Batch
    comments: int
    owners: Indices
    """The comment of each passage."""
    powers: Floats
    """What the probabilities of each further passage are raised to: 1, or more for an excerpt."""

    def worst(self, scores: Floats) -> Floats:
        """Each comment's highest probability for each label. This overwrites `scores`."""
        if len(self.powers):
            scores[self.comments :] **= self.powers[:, None]
        return self._highest(scores)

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
    """`blame` says for each word how likely it is to be abuse."""
    whole = reading.tokens
    starts, lengths, owners, powers = _cut(
        whole.ids, whole.starts, whole.lengths, blame, np.array(rule.nearness, np.int32),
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
    starts: Indices,
    lengths: Indices,
    blame: Bytes,
    nearness: Ids,
    window: int,
    overlap: int,
    excerpt: int,
    full_weight_from: int,
) -> tuple[Indices, Indices, Indices, Floats]:
    """The start, length and comment of every passage, and the powers of the further ones."""
    comments, stride, reach = len(starts), window - overlap, len(nearness) // 2
    counts = 1 + (np.maximum(lengths - window, 0) + stride - 1) // stride
    total = comments + (2 * counts[counts > 1] - 1).sum()
    begins, sizes, owners = np.empty(total, np.int64), np.full(total, window), np.arange(total)
    powers = np.ones(total - comments, np.float32)
    heat, around = np.zeros(window + len(nearness), np.int32), np.empty(window, np.int32)
    at = comments
    for row in range(comments):
        begins[row], sizes[row] = starts[row], min(lengths[row], window)
        for number in range(counts[row] if counts[row] > 1 else 0):
            # The last window moves back, so that it is full and ends where the comment does.
            start = starts[row] + min(number * stride, lengths[row] - window)
            if number:
                begins[at], owners[at] = start, row
                at += 1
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
            powers[at - comments] = np.sqrt(max(full_weight_from / lengths[row], 1))
            at += 1
    return begins, sizes, owners, powers
