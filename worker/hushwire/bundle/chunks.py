"""Feeds comments of any number and length to a network, a small matrix at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from hushwire.arrays import Floats, Ids, Indices
from hushwire.bundle.parts import Part, Shelf
from hushwire.schema import Schema
from hushwire.text.batch import Batch, Pipeline
from hushwire.text.tokens import Tokens

Long = Literal["truncate", "windows"]
Forward = Callable[[Ids, Ids], Floats]
"""From a matrix of ids, padded on the right, and its rows' lengths, to a row of margins each."""


class Reading(Schema):
    """How a network meets a comment of more than `window` words.

    It either reads only the first words, or reads overlapping windows and keeps each label's
    highest margin.
    """

    window: PositiveInt
    long: Long


def pad(tokens: Tokens) -> tuple[Ids, Ids]:
    """What `Forward` takes. Recurrent layers read an empty row as one step of `PADDING`."""
    lengths = np.maximum(tokens.lengths, 1).astype(np.int32)
    return tokens.padded(int(lengths.max())), lengths


def by_length(lengths: Indices, words: int) -> Iterator[Indices]:
    """Groups of rows of like length, longest first.

    Once padded, a group has at most `words` words, unless it is one row. At most an eighth of that
    many are padding, so that a small batch is not all padded out to its longest comment.
    """
    order = np.argsort(-lengths, kind="stable")
    ordered = np.maximum(lengths[order], 1)
    start = 0
    while start < len(order):
        longest = int(ordered[start])
        padding = (longest - ordered[start : start + max(words // longest, 1)]).cumsum()
        stop = start + int(padding.searchsorted(words // 8, "right"))
        yield order[start:stop]
        start = stop


def in_chunks(forward: Forward, tokens: Tokens, labels: int, words: int) -> Floats:
    """The margins of every row, in order."""
    if len(tokens) == 1:
        return forward(*pad(tokens))
    margins = np.empty((len(tokens), labels), np.float32)
    for rows in by_length(tokens.lengths, words):
        margins[rows] = forward(*pad(tokens.take(rows)))
    return margins


@dataclass(frozen=True)
class Network:
    """A member that is a neural network, whichever library runs it."""

    pipeline: Pipeline
    reading: Reading
    read: Callable[[Tokens], Floats]
    """Gives the margins of rows that fit in a window."""

    @classmethod
    def of(cls, part: Part, shelf: Shelf, read: Callable[[Tokens], Floats]) -> "Network":
        reading = Reading.model_validate(part.options["reading"])
        return cls(shelf.get(part.uses["pipeline"]), reading, read)

    def margins(self, batch: Batch) -> Floats:
        tokens = batch.shared(self.pipeline.tokens)
        if self.reading.long == "truncate":
            return self.read(tokens.truncated(self.reading.window))
        return tokens.worst_window(self.reading.window, self.read)
