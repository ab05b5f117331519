"""Finds the sentences of long comments, from the bytes between their words."""

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices
from hushwire.text.compiled import kernel, step
from hushwire.text.vocabulary import Reading

_STOP, _SPACE, _BREAK = 1, 2, 4
_KINDS = np.zeros(256, np.uint8)
_KINDS[list(b".?!")], _KINDS[list(b" \t")], _KINDS[list(b"\r\n")] = _STOP, _SPACE, _BREAK
_NO_END, _DOUBTFUL, _SURE = range(3)
_DOT, _A = ord("."), ord("a")


def sentences(reading: Reading, whole: int, short: int) -> tuple[Indices, Indices, Indices]:
    """The first word, length and comment of each. A comment of up to `whole` words stays whole.

    A sentence may go on past an ellipsis, a line break, a stop before a small letter, or a stop
    between two runs of under `short` words. There, the pieces are given both apart and together.
    """
    tokens = reading.tokens
    return _sentences(
        reading.utf8, reading.offsets, tokens.starts, tokens.lengths, reading.starts, reading.ends,
        whole, short,
    )  # fmt: skip


@step
def _ending(text: Bytes, end: int, start: int) -> int:
    """Between a word's `end` and the next one's `start`. The word may be an exclamation mark."""
    seen = dots = 0
    for at in range(max(end - 1, 0), start):
        seen |= _KINDS[text[np.uint32(at)]]
        dots += text[np.uint32(at)] == _DOT
    if seen <= _SPACE:
        return _NO_END
    small = start < len(text) and np.uint8(text[start] - _A) < 26
    return _SURE if seen & _STOP and dots < 2 and not small else _DOUBTFUL


@kernel
def _sentences(
    utf8: Bytes,
    offsets: Indices,
    firsts: Indices,
    lengths: Indices,
    starts: Ids,
    ends: Ids,
    whole: int,
    short: int,
) -> tuple[Indices, Indices, Indices]:
    # Pages that are never written cost nothing.
    found, count = np.empty((3, len(firsts) + 2 * lengths[lengths > whole].sum()), np.int64), 0
    most = 2 + (lengths.max() if len(lengths) else 0)
    bounds, sure = np.empty(most, np.int64), np.empty(most, np.bool_)
    for row in range(len(firsts)):
        bounds[0], pieces, text = firsts[row], 1, utf8[offsets[row] :]
        end = firsts[row] + lengths[row]
        for word in range(firsts[row] + 1, end if lengths[row] > whole else 0):
            ending = _ending(text, ends[np.uint64(word - 1)], starts[np.uint64(word)])
            if ending != _NO_END:
                bounds[pieces], sure[pieces] = word, ending == _SURE
                pieces += 1
        bounds[pieces], covered = end, 0
        for piece in range(pieces):
            first, last = bounds[piece], piece + 1
            found[0, count], found[1, count], found[2, count] = first, bounds[last] - first, row
            count += 1
            if last < covered - 1 and bounds[covered] - bounds[last] >= short:
                continue  # The last run holds this piece and enough of what follows.
            while last < pieces and (last == piece + 1 or bounds[last] - first < 2 * short):
                longer = max(bounds[last] - bounds[last - 1], bounds[last + 1] - bounds[last])
                if sure[last] and longer >= short:
                    break
                last += 1
            if last > piece + 1:
                found[0, count], found[1, count], found[2, count] = first, bounds[last] - first, row
                count, covered = count + 1, last
    return found[0, :count], found[1, :count], found[2, :count]
