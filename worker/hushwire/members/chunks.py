"""Feeds passages of any number and length to a network, a small matrix at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from hushwire.arrays import Floats, Ids, Indices
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch, Reader
from hushwire.text.tokens import Tokens

Forward = Callable[[Ids, Ids], Floats]
"""From a matrix of ids, padded on the right, and its rows' lengths, to a row of margins each."""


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

    reader: Reader
    first_words: int | None
    """The study's networks read only so many words of a passage."""
    run: Callable[[Tokens], Floats]

    @classmethod
    def of(cls, part: Part, store: PartStore, run: Callable[[Tokens], Floats]) -> "Network":
        first_words = cast(int | None, part.options.get("first_words"))
        return cls(store.get(part.uses["reader"]), first_words, run)

    def tokens(self, passages: Batch) -> Tokens:
        tokens = passages.shared(self.reader.tokens)
        return tokens.truncated(self.first_words) if self.first_words else tokens

    def margins(self, passages: Batch) -> Floats:
        return self.run(self.tokens(passages))
