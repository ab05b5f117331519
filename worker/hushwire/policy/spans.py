"""The words that a flagged comment was flagged for."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices
from hushwire.text.compiled import kernel
from hushwire.text.vocabulary import Reading

MOST_SPANS = 100

_PLAINLY_ABUSIVE = 128
_SHARE_OF_THE_WORST = 0.55


class Span(NamedTuple):
    """`text[start:end]`, in code points."""

    start: int
    end: int


_span_of = partial(tuple.__new__, Span)  # Three times as fast as calling the class.


def blamed(reading: Reading, rows: Indices, blame: Bytes) -> Indices:
    """The row, start and end of every span in these rows: three arrays, in order."""
    tokens = reading.tokens
    owners, starts, ends = _blamed(
        rows, tokens.ids, tokens.starts, tokens.lengths, reading.starts, reading.ends, blame
    )
    return np.array([owners, *(reading.in_code_points(owners, at) for at in (starts, ends))])


def spans_of(found: Indices, rows: Indices) -> list[list[Span]]:
    """The result of `blamed` as objects, for these rows."""
    firsts, ends = np.searchsorted(found[0], rows), np.searchsorted(found[0], rows, "right")
    pairs = found[1:].T
    bounds = zip(firsts.tolist(), ends.tolist(), strict=True)
    return [list(map(_span_of, pairs[first:end].tolist())) for first, end in bounds]


@kernel
def _blamed(
    rows: Indices, ids: Ids, firsts: Indices, lengths: Indices, starts: Ids, ends: Ids, blame: Bytes
) -> tuple[Indices, Ids, Ids]:
    """In each row, the plainly abusive words and those near its worst. Neighbours are joined."""
    room, count = np.minimum(lengths[rows], MOST_SPANS).sum(), 0
    owners, lefts = np.empty(room, np.int64), np.empty(room, np.int32)
    rights = np.empty(room, np.int32)
    for row in rows:
        words, worst, before = range(firsts[row], firsts[row] + lengths[row]), 0, count
        for word in words:
            worst = max(worst, blame[ids[word]] * (ends[word] > starts[word]))
        bar = min(worst * _SHARE_OF_THE_WORST, _PLAINLY_ABUSIVE)
        for word in words:
            if blame[ids[word]] < bar or ends[word] == starts[word]:
                continue
            if count > before and starts[word] <= rights[count - 1] + 1:
                rights[count - 1] = ends[word]
            elif count - before < MOST_SPANS:
                owners[count], lefts[count], rights[count] = row, starts[word], ends[word]
                count += 1
    return owners[:count], lefts[:count], rights[:count]


def merge(spans: list[Span]) -> list[Span]:
    """In order, without overlaps, and no more than a verdict may have."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged[:MOST_SPANS]
