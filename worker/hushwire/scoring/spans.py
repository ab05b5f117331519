"""The words that a flagged comment was flagged for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushwire.arrays import Bytes
from hushwire.text.vocabulary import Vocabulary

MOST_SPANS = 100

_PLAINLY_ABUSIVE = 128
_SHARE_OF_THE_WORST = 0.6


class Span(NamedTuple):
    """`text[start:end]`, in code points."""

    start: int
    end: int


def blamed_spans(texts: Sequence[str], vocabulary: Vocabulary, blame: Bytes) -> list[list[Span]]:
    """In each text, the plainly abusive words and those near its worst. Neighbours are joined."""
    located = vocabulary.locate(texts)
    tokens = located.tokens
    spans: list[list[Span]] = [[] for _ in texts]
    filled = np.flatnonzero(tokens.lengths)
    if not len(filled):
        return spans
    blames = blame[tokens.ids]
    worst = np.maximum.reduceat(blames, tokens.starts[filled])
    bars = np.minimum(np.ceil(worst * _SHARE_OF_THE_WORST), _PLAINLY_ABUSIVE).astype(np.uint8)
    chosen = np.flatnonzero(blames >= np.repeat(bars, tokens.lengths[filled]))
    rows = filled[np.searchsorted(tokens.starts[filled], chosen, "right") - 1]
    starts, ends = located.starts[chosen], located.ends[chosen]
    apart = (rows[1:] != rows[:-1]) | (starts[1:] > ends[:-1] + 1)
    firsts, lasts = np.append(True, apart), np.append(apart, True)
    for row, start, end in zip(
        rows[firsts].tolist(), starts[firsts].tolist(), ends[lasts].tolist(), strict=True
    ):
        if len(spans[row]) < MOST_SPANS:
            spans[row].append(Span(start, end))
    return spans


def merge(spans: list[Span]) -> list[Span]:
    """In order, without overlaps, and no more than a verdict may have."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged[:MOST_SPANS]
