"""The `word_table` member: a linear model folded into one row of weights per word."""

from dataclasses import dataclass

import numpy as np

from hushwire.arrays import Floats
from hushwire.bundle.parts import Member, Part, Shelf
from hushwire.text.batch import Batch, Pipeline
from hushwire.text.pooling import pool
from hushwire.text.tokens import Tokens

WINDOW = 128
"""The words that are read at a time. A long comment scores as its worst window does."""

_MOST_INNOCENCE = -1.5
_LONGEST = 64


def evidence(tokens: Tokens, sums: Floats, peaks: Floats) -> list[Floats]:
    """The figures that a window's margins are a weighted sum of, each (labels or 1, windows).

    Clean words and length count in its favour only up to a point, or padding would hide anything.
    """
    length = np.log1p(np.minimum(tokens.lengths, _LONGEST), dtype=np.float32)
    guilt, innocence = np.maximum(sums, 0), np.maximum(np.minimum(sums, 0), _MOST_INNOCENCE)
    return [guilt, innocence, np.sqrt(peaks)[None], length[None]]


@dataclass(frozen=True)
class WordTable:
    pipeline: Pipeline
    table: Floats
    """A row per word and a column per label."""
    head: Floats
    """A row per figure of `evidence` and one for the bias; a column per label."""

    def margins(self, batch: Batch) -> Floats:
        return batch.shared(self.pipeline.tokens).worst_window(WINDOW, self._read)

    def _read(self, tokens: Tokens) -> Floats:
        *weights, bias = self.head[:, :, None]
        margins = np.repeat(bias, len(tokens), axis=1)
        figures = evidence(tokens, *pool(tokens.ids, tokens.starts, tokens.lengths, self.table))
        for weight, figure in zip(weights, figures, strict=True):
            margins += weight * figure
        return margins.T


def load(part: Part, shelf: Shelf) -> Member:
    with np.load(shelf.path(part, "arrays")) as arrays:
        return WordTable(shelf.get(part.uses["pipeline"]), arrays["table"], arrays["head"])
