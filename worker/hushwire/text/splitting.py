"""The kernel that splits a whole batch into words, in one call over one buffer."""

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices, Keys
from hushwire.text.compiled import kernel, largest, step
from hushwire.text.glyphs import COLUMNS
from hushwire.text.odd_words import Tables, Workspace, read_odd_words
from hushwire.text.respelling import PATH_COLUMNS, STACK_SHAPE
from hushwire.text.word_index import (
    ABSENT,
    BYTE_KEYS,
    FIRST_WORD,
    between,
    extend,
    find,
    find_if_common,
)

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_A = ord("A")


@step
def _scan(text: Bytes, edges: Ids, keys: Keys) -> int:
    """Find the runs of word bytes. Run i lies between edges 2i and 2i + 1, which have keys.

    There is no branch in the loop, as a processor cannot guess where words end.
    """
    key = inside = found = _ZERO
    for at in range(np.uint64(len(text))):
        addition = BYTE_KEYS[text[at]]
        edges[found], keys[found] = at, key
        now_inside = np.uint64(addition != _ZERO)
        found += now_inside ^ inside
        key = extend(key, addition)
        inside = now_inside
    edges[found], keys[found] = len(text), key
    return int(np.int64(found + inside)) // 2


@step
def _look_up(index: Keys, edges: Ids, keys: Keys, runs: int, found: Ids, missed: Ids) -> None:
    """The rarer words come last and together, so that their reads from memory overlap."""
    misses = _ZERO
    for run in range(np.uint64(runs)):
        start, end = run + run, run + run + _ONE
        keys[end] = key = between(keys[start], keys[end], edges[end] - edges[start])
        found[run] = word = find_if_common(index, key)
        missed[misses] = run
        misses += np.uint64(word <= 0)
    for run in missed[:misses]:
        found[run] = find(index, keys[2 * run + 1])


@step
def _read_comment(
    tables: Tables,
    space: Workspace,
    text: Bytes,
    edges: Ids,
    keys: Keys,
    found: Ids,
    shouting: int,
) -> int:
    runs = _scan(text, edges, keys)
    _look_up(tables.words, edges, keys, runs, found, space.ids)
    # A last, plain run ends every stretch of odd ones.
    found[runs], edges[2 * runs], edges[2 * runs + 1] = FIRST_WORD, 0, 0

    space.digits_are_letters[0] = 0
    count = run = loud = _ZERO
    while run < np.uint64(runs):
        start, end, word = edges[run + run], edges[run + run + _ONE], found[run]
        run += _ONE
        before = count
        # Unknown runs and single letters may be parts of one spaced word, so they go together.
        if (word == ABSENT) | ((end - start == 1) & _is_odd(edges, found, run)):
            while _is_odd(edges, found, run):
                run += _ONE
            end = edges[run + run - _ONE]
            count = np.uint64(read_odd_words(tables, space, int(np.int64(count)), text, start, end))
        else:
            space.ids[count] = word
            if space.locate:
                space.starts[count], space.ends[count], space.keys[count] = start, end, word
            count += _ONE
        loud = np.uint64(loud + count - before) if _is_loud(text, start, end) else _ZERO
        if loud > _ONE and shouting:
            space.ids[count], loud = shouting, _ZERO
            count += _ONE
    return int(np.int64(count))


@step
def _is_loud(text: Bytes, start: int, end: int) -> bool:
    """Whether a run starts with two capitals."""
    first, second = text[np.uint32(start)], text[np.uint32(min(start + 1, end - 1))]
    return bool((np.uint8(first - _A) < 26) & (np.uint8(second - _A) < 26) & (end - start > 1))


@step
def _is_odd(edges: Ids, found: Ids, run: np.uint64) -> bool:
    return bool((found[run] == ABSENT) | (edges[run + run + _ONE] - edges[run + run] == 1))


@kernel
def split(
    tables: Tables, text: Bytes, offsets: Indices, sizes: Indices, locate: bool, shouting: int
) -> tuple[Ids, Indices, Ids, Ids, Keys]:
    """Read the comments that lie at `offsets` in `text`, and have `sizes` bytes.

    Returns all ids and each comment's number of them. With `locate`, also each word's start and
    end in its comment, in code points, and its key. Without `locate`, the id `shouting` follows
    every second word of a stretch in capitals, unless it is 0.
    """
    # A word takes at least a byte, and two may bring a mark. Pages never written cost nothing.
    room = 4 + largest(sizes) * 3 // 2
    space = Workspace(
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.uint64),
        np.empty((room, COLUMNS), np.int32),
        np.empty((room, PATH_COLUMNS), np.int32),
        np.empty(STACK_SHAPE, np.int32),
        np.empty(1, np.int32),
        locate,
    )
    edges, run_keys = np.empty(room, np.int32), np.empty(room, np.uint64)
    found = np.empty(room, np.int32)

    ids, lengths = np.empty(len(text) * 3 // 2, np.int32), np.empty(len(sizes), np.int64)
    located = len(text) if locate else 0
    starts, ends = np.empty(located, np.int32), np.empty(located, np.int32)
    keys = np.empty(located, np.uint64)

    total = 0
    for row in range(len(sizes)):
        comment = text[offsets[row] : offsets[row] + sizes[row]]
        count = _read_comment(
            tables, space, comment, edges, run_keys, found, 0 if locate else shouting
        )
        _copy(space.ids, ids[total:], count)
        if locate:
            _to_code_points(comment, space.starts, starts[total:], count)
            _to_code_points(comment, space.ends, ends[total:], count)
            _copy(space.keys, keys[total:], count)
        lengths[row] = count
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
