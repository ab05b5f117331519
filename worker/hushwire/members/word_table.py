"""The `word_table` member: a linear model folded into one row of weights per word."""

from dataclasses import dataclass

import numpy as np

from hushwire.arrays import Floats
from hushwire.members.kernels.pooling import pool
from hushwire.members.member import Member
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch, Reader
from hushwire.text.tokens import Tokens

_MOST_INNOCENCE = -1.5
_LONGEST = 64


def evidence(tokens: Tokens, sums: Floats, peaks: Floats) -> list[Floats]:
    """The figures that a passage's margins are a weighted sum of, each (labels or 1, passages).

    Clean words and length count in its favour only up to a point, or padding would hide anything.
    """
    length = np.log1p(np.minimum(tokens.lengths, _LONGEST), dtype=np.float32)
    guilt, innocence = np.maximum(sums, 0), np.maximum(np.minimum(sums, 0), _MOST_INNOCENCE)
    return [guilt, innocence, np.sqrt(peaks), length[None]]


@dataclass(frozen=True)
class WordTable:
    reader: Reader
    table: Floats
    """A row per word and a column per label."""
    head: Floats
    """A row per figure of `evidence` and one for the bias; a column per label."""
    heated: int

    def margins(self, passages: Batch) -> Floats:
        tokens = passages.shared(self.reader.tokens)
        *weights, bias = self.head[:, :, None]
        margins = np.repeat(bias, len(tokens), axis=1)
        sums, peaks = pool(tokens.ids, tokens.starts, tokens.lengths, self.table)
        figures = evidence(tokens, sums, peaks[: self.heated])
        for weight, figure in zip(weights, figures, strict=True):
            margins += weight * figure
        return margins.T


def heated(part: Part, labels: int) -> int:
    """How many labels have a heat of their own. In earlier bundles, all use the first's."""
    return labels if part.options.get("heat") == "own" else 1


def load(part: Part, store: PartStore) -> Member:
    with np.load(store.path(part, "arrays")) as arrays:
        table, head = arrays["table"], arrays["head"]
    return WordTable(store.get(part.uses["reader"]), table, head, heated(part, table.shape[1]))
