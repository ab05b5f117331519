"""The words that a flagged comment was flagged for."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hushwire.arrays import Bytes
from hushwire.text.vocabulary import Vocabulary

MOST_SPANS = 100

_PLAINLY_ABUSIVE = 128
_SHARE_OF_THE_WORST = 0.55


class Span(NamedTuple):
    """`text[start:end]`, in code points."""

    start: int
    end: int


_span_of = partial(tuple.__new__, Span)  # Three times as fast as calling the class.


def blamed_spans(texts: Sequence[str], vocabulary: Vocabulary, blame: Bytes) -> list[list[Span]]:
    """In each text, the plainly abusive words and those near its worst. Neighbours are joined."""
    located = vocabulary.locate(texts)
    tokens = located.tokens
    filled = np.flatnonzero(tokens.lengths)
    if not len(filled):
        return [[] for _ in texts]
    blames = blame[tokens.ids]
    worst = np.maximum.reduceat(blames, tokens.starts[filled])
    bars = np.minimum(np.ceil(worst * _SHARE_OF_THE_WORST), _PLAINLY_ABUSIVE).astype(np.uint8)
    chosen = np.flatnonzero(blames >= np.repeat(bars, tokens.lengths[filled]))
    rows = filled[np.searchsorted(tokens.starts[filled], chosen, "right") - 1]
    starts, ends = located.starts[chosen], located.ends[chosen]
    apart = (rows[1:] != rows[:-1]) | (starts[1:] > ends[:-1] + 1)
    firsts, lasts = np.append(True, apart), np.append(apart, True)
    rows, starts, ends = rows[firsts], starts[firsts], ends[lasts]
    kept = np.arange(len(rows)) - np.searchsorted(rows, rows) < MOST_SPANS
    spans = list(map(_span_of, zip(starts[kept].tolist(), ends[kept].tolist(), strict=True)))
    bounds = np.searchsorted(rows[kept], np.arange(len(texts) + 1)).tolist()
    return [spans[first:end] for first, end in pairwise(bounds)]


def merge(spans: list[Span]) -> list[Span]:
    """In order, without overlaps, and no more than a verdict may have."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged[:MOST_SPANS]
