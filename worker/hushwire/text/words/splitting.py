"""The kernel that splits a whole batch into words, in one call over one buffer."""

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices, Keys
from hushwire.text.compiled import borrowed, kernel, step
from hushwire.text.words.formatting import hide_formatting
from hushwire.text.words.glyphs import COLUMNS
from hushwire.text.words.index import (
    ABSENT,
    BYTE_KEYS,
    FIRST_WORD,
    IN_WORD,
    MARK,
    between,
    extend,
    find,
    find_if_common,
)
from hushwire.text.words.odd_words import (
    FIRST_EDITION,
    KEYS,
    PLACES,
    Tables,
    Workspace,
    read_odd_words,
)
from hushwire.text.words.overrides import reverse_overrides, widen
from hushwire.text.words.respelling import PATH_COLUMNS, STACK_SHAPE, Trie

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_A = ord("A")


@step
def _scan(text: Bytes, edges: Ids, keys: Keys) -> tuple[int, int]:
    """Find the runs of word bytes. Run i lies between edges 2i and 2i + 1, which have keys.

    Returns their number, and where the last `MARK` ends. There is no branch in the loop, as a
    processor cannot guess where words end.
    """
    key = inside = found = marks_end = _ZERO
    for at in range(np.uint64(len(text))):
        addition = BYTE_KEYS[text[at]]
        edges[found], keys[found] = at, key
        now_inside = addition >> IN_WORD
        marks_end = at + _ONE if addition & MARK else marks_end
        found += now_inside ^ inside
        key = extend(key, addition)
        inside = now_inside
    edges[found], keys[found] = len(text), key
    return int(np.int64(found + inside)) // 2, int(np.int64(marks_end))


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
def _display(
    tables: Tables, space: Workspace, text: Bytes, marks_end: int, stretches: Ids
) -> tuple[bool, int]:
    """Fill `space.shown`. Returns whether it differs, and how much of `stretches` is in use."""
    shown = space.shown[: len(text)]
    for at in range(np.uint64(len(text))):
        shown[at] = text[at]
    changed, overridden = hide_formatting(
        tables.names, tables.words, shown, marks_end, space.detail == KEYS
    )
    bounds = reverse_overrides(shown, stretches) if overridden else 0
    return changed or bounds > 0, bounds


@step
def _read_comment(
    tables: Tables,
    space: Workspace,
    text: Bytes,
    edges: Ids,
    keys: Keys,
    found: Ids,
    missed: Ids,
    stretches: Ids,
    total: int,
    shouting: int,
) -> int:
    """Add a comment's words to the `total` that `space` holds, and return the new total."""
    runs, marks_end = _scan(text, edges, keys)
    bounds = 0
    if marks_end and tables.edition > FIRST_EDITION:
        changed, bounds = _display(tables, space, text, marks_end, stretches)
        if changed:
            text = space.shown[: len(text)]
            runs, _ = _scan(text, edges, keys)
    _look_up(tables.words, edges, keys, runs, found, missed)
    # A last, plain run ends every stretch of odd ones.
    found[runs], edges[2 * runs], edges[2 * runs + 1] = FIRST_WORD, 0, 0

    space.state[0] = space.state[1] = 0
    count, run, loud = np.uint64(total), _ZERO, _ZERO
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
            if space.detail >= PLACES:
                space.starts[count], space.ends[count] = start, end
            if space.detail == KEYS:
                space.keys[count] = word
            count += _ONE
        loud = np.uint64(loud + count - before) if _is_loud(text, start, end) else _ZERO
        if loud > _ONE and shouting:
            space.ids[count], loud = shouting, _ZERO
            if space.detail >= PLACES:
                space.starts[count] = space.ends[count] = end
            count += _ONE
    if bounds and space.detail >= PLACES:
        widen(space.starts[total : np.int64(count)], stretches[:bounds], 0)
        widen(space.ends[total : np.int64(count)], stretches[:bounds], 1)
    return int(np.int64(count))


@step
def _is_loud(text: Bytes, start: int, end: int) -> bool:
    """Whether a run starts with two capitals."""
    first, second = text[np.uint32(start)], text[np.uint32(min(start + 1, end - 1))]
    return bool((np.uint8(first - _A) < 26) & (np.uint8(second - _A) < 26) & (end - start > 1))


@step
def _is_odd(edges: Ids, found: Ids, run: np.uint64) -> bool:
    return bool((found[run] == ABSENT) | (edges[run + run + _ONE] - edges[run + run] == 1))


@step
def _read_all(
    tables: Tables,
    space: Workspace,
    text: Bytes,
    offsets: Indices,
    sizes: Indices,
    runs: Ids,
    keys: Keys,
    shouting: int,
) -> Indices:
    b = borrowed
    trie = Trie(b(tables.trie.links), b(tables.trie.endings), b(tables.trie.ranks))
    lent = Tables(
        b(tables.glyphs), b(tables.words), trie, tables.prices, tables.edition, b(tables.names),
        b(tables.abusive),
    )  # fmt: skip
    room = Workspace(
        b(space.ids), b(space.starts), b(space.ends), b(space.keys), b(space.glyphs),
        b(space.path), b(space.stack), b(space.state), b(space.shown), space.detail,
        space.code_mark,
    )  # fmt: skip
    edges, found, missed, stretches = b(runs)[0], b(runs)[1], b(runs)[2], b(runs)[3]
    lengths, total = np.empty(len(sizes), np.int64), 0
    for row in range(len(sizes)):
        comment, before = b(text)[offsets[row] : offsets[row] + sizes[row]], total
        total = _read_comment(
            lent, room, comment, edges, b(keys), found, missed, stretches, total, shouting
        )
        lengths[row] = total - before
    return lengths


@kernel
def split(
    tables: Tables,
    text: Bytes,
    offsets: Indices,
    sizes: Indices,
    detail: int,
    shouting: int,
    code_mark: int,
) -> tuple[Ids, Indices, Ids, Ids, Keys]:
    """Read the comments that lie at `offsets` in `text`, and have `sizes` bytes.

    Returns all ids and each comment's number of them, then the words' starts, ends and keys as far
    as `detail` asks. The id `shouting`, unless 0, follows every second word of a run in capitals,
    and `code_mark` an abusive word that was read from what may be a code.
    """
    # A word takes at least a byte, and two may bring a mark. Pages never written cost nothing.
    most, room = len(text) * 3 // 2, 4 + (sizes.max() if len(sizes) else 0) * 3 // 2
    space = Workspace(
        np.empty(most, np.int32),
        np.empty(most * (detail >= PLACES), np.int32),
        np.empty(most * (detail >= PLACES), np.int32),
        np.empty(most * (detail == KEYS), np.uint64),
        np.empty((room, COLUMNS), np.int32),
        np.empty((room, PATH_COLUMNS), np.int32),
        np.empty(STACK_SHAPE, np.int32),
        np.empty(2, np.int64),
        np.empty(room, np.uint8),
        detail,
        code_mark,
    )
    runs, run_keys = np.empty((4, room), np.int32), np.empty(room, np.uint64)
    lengths = _read_all(tables, space, text, offsets, sizes, runs, run_keys, shouting)
    total = lengths.sum()
    return space.ids[:total], lengths, space.starts[:total], space.ends[:total], space.keys[:total]
