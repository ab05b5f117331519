"""The likeliest words behind a run of glyphs.

One search sees through every disguise. A reading costs the surprise of its words, plus a little
for each glyph that it takes for another, skips as a repeat or drops. Leaving glyphs unread costs
too, by the glyph, so a short rude word is not pulled out of a long innocent one.
Costs are tenths of a nat.
"""

from typing import NamedTuple

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices
from hushwire.text.compiled import kernel, step
from hushwire.text.words.glyphs import (
    ALTERNATIVE,
    APOSTROPHE,
    DIGIT,
    END,
    FOREIGN,
    KIND,
    LETTER,
    MASK,
    SPELLING,
)
from hushwire.text.words.index import ABSENT, UNKNOWN

# Columns of a trie's three tables. A node's children lie side by side, in alphabetical order.
_LETTERS, _FIRST_CHILD = range(2)
_WORD, _COST, _RESPELLED_COST = range(3)
_CHEAPEST, _BEST_CHILD, _NEXT_BEST = range(3)

# Columns of the path, whose row i describes the best reading of the first i glyphs.
# The last two say how many masks lie from glyph i on, and where their run at i ends.
TOTAL, SOURCE, WORD, _MASKS_LEFT, _MASKS_END = range(5)
PATH_COLUMNS = 5

NEVER = 255  # The cost of a word that is only recognised as it is spelled.
STACK_SHAPE = (512, 4)

_UNREAD_GLYPH = 22
_SWAP = 5
_MISTAKE = 45  # One plain letter for another: I and l.
_REPEAT = 12
_GUESS = 10
_OPENING_GUESS = 40
_DROP = 20
_DROP_DIGIT = 35
_NEXT_WORD = 12
_SEAM = 35  # Between a word and unread glyphs.
_USUAL_WORD = 85
_LONG_WORD = 6
_LONGEST_OPEN_GUESS = 4
_INFINITE = 2**31 - 1
# Masks and look-alikes make the search branch. A word may take the steps of its own bytes, and
# those that earlier words left, which bounds what any text can cost.
_STEPS_PER_BYTE = 5
_STEPS_PER_COMMENT = 100
_FEWEST_STEPS = 8  # From each place where a word may start.
_LONGEST_USUAL_WORD = 12


class Prices(NamedTuple):
    """The costs that a vocabulary keeps, since its models were trained on the words they give."""

    double: int = 50
    """For reading just two of a letter as one, as in "ass" for "as", in an otherwise plain word."""
    long_run: int = 8
    """The most that each unread glyph costs extra, in a run too long to be one word."""


class Trie(NamedTuple):
    """A row per node. The search waits on memory, so what every step reads is kept small."""

    links: Ids
    """`_LETTERS` has a bit for each child's letter, and bit 0 if a word ends here."""
    endings: Ids
    ranks: Ids
    """The lowest cost of a respelled word below the node, and its children linked by that cost."""


@kernel
def build_trie(spellings: Bytes, spaces: Indices, ids: Ids, costs: Bytes) -> tuple[Ids, Ids, Ids]:
    """A trie of the words' letters, apostrophes aside. Of two alike, the cheaper stays."""
    children = np.zeros((len(spellings) + 1, 27), np.int32)
    ending = np.full(len(children), ABSENT, np.int32)
    size = 1
    for word in range(len(ids)):
        node = 0
        for byte in spellings[spaces[word] : spaces[word + 1]]:
            if 97 <= byte <= 122:
                if not children[node, byte - 96]:
                    children[node, byte - 96] = size
                    size += 1
                node = children[node, byte - 96]
        if node and (ending[node] == ABSENT or costs[word, 0] < costs[ending[node], 0]):
            ending[node] = word

    links, endings = np.zeros((size, 2), np.int32), np.zeros((size, 3), np.int32)
    # Depth first, so that the last letters of a word share a cache line.
    pending = [(0, 0)]
    placed = 1
    while pending:
        at, node = pending.pop()
        word = ending[node]
        links[at, _FIRST_CHILD] = placed
        if word != ABSENT:
            links[at, _LETTERS], endings[at, _WORD] = 1, ids[word]
            endings[at, _COST], endings[at, _RESPELLED_COST] = costs[word, 0], costs[word, 1]
        for letter in range(1, 27):
            if children[node, letter]:
                links[at, _LETTERS] |= 1 << letter
                pending.append((placed, int(np.int64(children[node, letter]))))
                placed += 1
    return links, endings, _rank(links, endings)


@step
def _rank(links: Ids, endings: Ids) -> Ids:
    ranks = np.zeros((len(links), 3), np.int32)
    for node in range(len(links) - 1, -1, -1):  # Children lie after their parent.
        first = links[node, _FIRST_CHILD]
        for child in range(first, first + _count_bits(links[node, _LETTERS] >> 1)):
            holder, column, rival = node, _BEST_CHILD, ranks[node, _BEST_CHILD]
            while rival and ranks[rival, _CHEAPEST] <= ranks[child, _CHEAPEST]:
                holder, column, rival = rival, _NEXT_BEST, ranks[rival, _NEXT_BEST]
            ranks[child, _NEXT_BEST], ranks[holder, column] = rival, child
        own = endings[node, _RESPELLED_COST] if links[node, _LETTERS] & 1 else NEVER
        best = ranks[node, _BEST_CHILD]
        ranks[node, _CHEAPEST] = min(own, ranks[best, _CHEAPEST] if best else NEVER)
    return ranks


@step
def _count_bits(bits: int) -> int:
    count = 0
    while bits:  # LLVM turns this loop into one instruction.
        bits &= bits - 1
        count += 1
    return count


@step
def _child(trie: Trie, node: int, letter: int) -> int:
    """The node after `letter`, or 0."""
    letters, first = (
        trie.links[np.uint64(node), _LETTERS],
        trie.links[np.uint64(node), _FIRST_CHILD],
    )
    if not (letters >> letter) & 1:
        return 0
    return int(first + _count_bits(letters & ((1 << letter) - 2)))


@step
def _push(stack: Ids, depth: int, node: int, at: int, penalty: int, others: int = 0) -> int:
    """Leave a branch for later. With `others`, its next best sibling is tried too."""
    if node == 0 or depth == len(stack):
        return depth
    stack[depth, 0], stack[depth, 1], stack[depth, 2] = node, at, penalty
    stack[depth, 3] = others
    return depth + 1


@step
def _offer(path: Ids, end: int, total: int, source: int, word: int) -> None:
    best = path[np.uint64(end)]
    cheaper = total < best[TOTAL]  # Arithmetic, as a branch here is mispredicted often.
    best[SOURCE] += cheaper * (source - best[SOURCE])
    best[WORD] += cheaper * (word - best[WORD])
    best[TOTAL] = min(total, best[TOTAL])


@step
def _try_words(
    trie: Trie,
    double: int,
    glyphs: Ids,
    start: int,
    end: int,
    path: Ids,
    stack: Ids,
    steps: int,
    all_unread: int,
) -> int:
    """Offer the words that can be read from `start` on. Returns the steps left over.

    Letters are guessed likeliest first, and a branch that cannot beat the best reading is dropped.
    """
    node, at, penalty, depth = 0, start, 0, 0
    so_far = path[start, TOTAL]
    if so_far:
        so_far += _SEAM if path[start, WORD] == UNKNOWN else _NEXT_WORD
    while True:
        if trie.links[np.uint64(node), _LETTERS] & 1:
            # People respell the words that they expect a filter to catch.
            cost = trie.endings[np.uint64(node), _RESPELLED_COST if penalty else _COST]
            _offer(path, at, so_far + penalty + cost, start, trie.endings[np.uint64(node), _WORD])
        following = 0
        if at < end:
            kind, letter = glyphs[at, KIND], glyphs[at, SPELLING]
            if kind == APOSTROPHE:
                following = node
            elif kind == MASK or kind == FOREIGN:  # noqa: SIM109 (no tuples in a hot loop)
                # Of a run of masks, the first ones are guessed and the rest dropped. Before a
                # further run, where guesses would multiply, dropping is tried first.
                after = path[at, _MASKS_END]
                guess = penalty + (_GUESS if node else _OPENING_GUESS)
                drop, more = penalty + _DROP * (after - at), path[after, _MASKS_LEFT]
                depth = _push(stack, depth, 0 if more else node, after, drop)
                # Far from the end of a word that no letter closes, only the likeliest letter is
                # guessed. Trying them all would find whichever slur has the right length.
                others = int(after < end or end - at <= _LONGEST_OPEN_GUESS)
                depth = _push(stack, depth, trie.ranks[node, _BEST_CHILD], at + 1, guess, others)
                depth = _push(stack, depth, node if more else 0, after, drop)
            elif letter:
                if at > start and letter == glyphs[at - 1, SPELLING]:
                    stretched = (at + 1 < end and letter == glyphs[at + 1, SPELLING]) or (
                        at > start + 1 and letter == glyphs[at - 2, SPELLING]
                    )
                    repeat = _REPEAT if stretched or penalty else double
                    depth = _push(stack, depth, node, at + 1, penalty + repeat)
                if glyphs[at, ALTERNATIVE]:
                    other = _child(trie, node, glyphs[at, ALTERNATIVE])
                    depth = _push(
                        stack,
                        depth,
                        other,
                        at + 1,
                        penalty + (_MISTAKE if kind == LETTER else 2 * _SWAP),
                    )
                following = _child(trie, node, letter)
                penalty += _SWAP if kind >= DIGIT else 0
        steps -= 1
        if following:
            node, at = following, at + 1
            continue
        while True:
            if not depth or steps <= 0:
                return max(steps, 0)
            depth -= 1
            node, at, penalty = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            least = penalty + trie.ranks[node, _CHEAPEST] + _GUESS * path[at, _MASKS_LEFT]
            if so_far + least < min(path[end, TOTAL], all_unread + 1):
                if stack[depth, 3]:
                    depth = _push(stack, depth, trie.ranks[node, _NEXT_BEST], at, penalty, 1)
                break


@step
def respell(
    trie: Trie,
    prices: Prices,
    glyphs: Ids,
    first: int,
    end: int,
    giving_up: int,
    path: Ids,
    stack: Ids,
    spent: int,
) -> int:
    """Fill `path[first:end + 1]`. Each stretch that is left unread costs `giving_up` to open.

    `spent` counts the steps that the comment has taken, and comes back with this search's added.
    """
    path[end, TOTAL], path[end, _MASKS_LEFT], path[end, _MASKS_END] = _INFINITE, 0, end
    for at in range(end - 1, first - 1, -1):
        masked = (glyphs[at, KIND] == MASK) | (glyphs[at, KIND] == FOREIGN)
        path[at, TOTAL], path[at, _MASKS_LEFT] = _INFINITE, path[at + 1, _MASKS_LEFT] + masked
        path[at, _MASKS_END] = path[at + 1, _MASKS_END] if masked else at
    path[first, TOTAL] = 0
    unread, unread_from = giving_up, first
    per_glyph = _UNREAD_GLYPH + min(max(end - first - _LONGEST_USUAL_WORD, 0), prices.long_run)
    all_unread = giving_up + per_glyph * (end - first)
    for at in range(first, end):
        total = path[at, TOTAL]
        if total + _SEAM + giving_up < unread:
            unread, unread_from = total + _SEAM + giving_up, at
        unread += per_glyph
        _offer(path, at + 1, unread, unread_from, UNKNOWN)
        if glyphs[at, KIND] >= DIGIT:
            drop = _DROP_DIGIT if glyphs[at, KIND] == DIGIT else _DROP
            _offer(path, at + 1, total + drop, at, ABSENT)
        # Only a long word is worth picking out of unread glyphs.
        if at > first and path[at, WORD] == UNKNOWN and end - at < _LONG_WORD:
            continue
        if total + _USUAL_WORD < all_unread and total < path[end, TOTAL] - _NEXT_WORD:
            # A long run earns its steps as it goes, so its start cannot use up those of its end.
            reach = glyphs[min(at + _LONGEST_USUAL_WORD, end - 1), END]
            earned = _STEPS_PER_COMMENT + _STEPS_PER_BYTE * reach
            spent = min(spent, earned - _FEWEST_STEPS)
            spent = earned - _try_words(
                trie, prices.double, glyphs, at, end, path, stack, earned - spent, all_unread
            )
    return spent
