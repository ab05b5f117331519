"""The kernel that splits a whole batch into words, in one call over one buffer."""

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices, Keys
from hushwire.text.compiled import kernel, step
from hushwire.text.glyphs import COLUMNS
from hushwire.text.odd_words import Tables, Workspace, read_odd_words
from hushwire.text.respelling import PATH_COLUMNS, STACK_SHAPE
from hushwire.text.word_index import ABSENT, BYTE_KEYS, extend, find

_ZERO, _ONE = np.uint64(0), np.uint64(1)


@step
def _scan(text: Bytes, edges: Ids, keys: Keys) -> int:
    """Find the runs of word bytes: run i lies between edges 2i and 2i + 1, and has key 2i + 1.

    There is no branch in the loop, as a processor cannot guess where words end.
    """
    key = inside = found = _ZERO
    for at in range(np.uint64(len(text))):
        addition = BYTE_KEYS[text[at]]
        edges[found], keys[found] = at, key
        now_inside = np.uint64(addition != _ZERO)
        found += now_inside ^ inside
        key = extend(key, addition) & (_ZERO - now_inside)
        inside = now_inside
    edges[found], keys[found] = len(text), key
    return int(np.int64(found + inside)) // 2


@step
def _read_comment(
    tables: Tables, space: Workspace, text: Bytes, edges: Ids, keys: Keys, found: Ids
) -> int:
    runs = _scan(text, edges, keys)
    for run in range(runs):
        found[run] = find(tables.index, keys[2 * run + 1])

    space.digits_are_letters[0] = 0
    count = run = 0
    while run < runs:
        start, end, word = edges[2 * run], edges[2 * run + 1], found[run]
        # Unknown runs and single letters may be parts of one spaced word, so they go together.
        last = run
        if word == ABSENT or end - start == 1:
            while last + 1 < runs and (
                found[last + 1] == ABSENT or edges[2 * last + 3] - edges[2 * last + 2] == 1
            ):
                last += 1
        if word == ABSENT or last > run:
            count = read_odd_words(tables, space, count, text, start, edges[2 * last + 1])
        else:
            space.ids[count], space.keys[count] = word, word
            space.starts[count], space.ends[count] = start, end
            count += 1
        run = last + 1
    return count


@kernel
def split(
    tables: Tables, text: Bytes, sizes: Indices, locate: bool
) -> tuple[Ids, Indices, Ids, Ids, Keys]:
    """Read comments of `sizes` bytes each, which lie end to end in `text`.

    Returns all ids and each comment's number of them. With `locate`, also each word's start and
    end in its comment, in code points, and its key.
    """
    room = sizes.max() + 2 if len(sizes) else 2
    space = Workspace(
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.uint64),
        np.empty((room, COLUMNS), np.int32),
        np.empty((room, PATH_COLUMNS), np.int32),
        np.empty(STACK_SHAPE, np.int32),
        np.empty(1, np.int32),
    )
    edges, run_keys = np.empty(room, np.int32), np.empty(room, np.uint64)
    found = np.empty(room, np.int32)

    # A word takes at least a byte. Pages that are never written cost nothing.
    ids, lengths = np.empty(len(text), np.int32), np.empty(len(sizes), np.int64)
    located = len(text) if locate else 0
    starts, ends = np.empty(located, np.int32), np.empty(located, np.int32)
    keys = np.empty(located, np.uint64)

    offset = total = 0
    for row in range(len(sizes)):
        comment = text[offset : offset + sizes[row]]
        count = _read_comment(tables, space, comment, edges, run_keys, found)
        _copy(space.ids, ids[total:], count)
        if locate:
            _to_code_points(comment, space.starts, starts[total:], count)
            _to_code_points(comment, space.ends, ends[total:], count)
            _copy(space.keys, keys[total:], count)
        lengths[row] = count
        offset += sizes[row]
        total += count
    return ids[:total], lengths, starts[:total], ends[:total], keys[:total]


@step
def _copy(source: Ids | Keys, target: Ids | Keys, count: int) -> None:
    for at in range(count):
        target[at] = source[at]


@step
def _to_code_points(text: Bytes, offsets: Ids, target: Ids, count: int) -> None:
    """Convert byte offsets that never decrease."""
    byte = code_points = 0
    for at in range(count):
        while byte < offsets[at]:
            code_points += (text[byte] & 0xC0) != 0x80
            byte += 1
        target[at] = code_points
