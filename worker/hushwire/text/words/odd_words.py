"""Reading what the vocabulary does not hold as it is written: names, numbers and disguises."""

from typing import NamedTuple

import numpy as np

from hushwire.arrays import Bools, Bytes, Ids, Indices, Keys
from hushwire.text.compiled import step
from hushwire.text.words.glyphs import (
    APOSTROPHE,
    CODE,
    COLUMNS,
    DIGIT,
    END,
    FOREIGN,
    KIND,
    LETTER,
    LOOKALIKE,
    MASK,
    SEPARATOR,
    SPELLING,
    START,
    SYMBOL,
    TO_LOWER,
    code_point,
    decode,
)
from hushwire.text.words.index import (
    ABSENT,
    BYTE_KEYS,
    EXCLAMATION,
    FIRST_WORD,
    NUMBER,
    UNKNOWN,
    extend,
    extend_by_code,
    find,
    key_of,
)
from hushwire.text.words.respelling import SOURCE, WORD, Prices, Trie, respell

IDS, PLACES, KEYS = range(3)
"""How much is recorded of each word: its id, also its start and end, or also its key."""

FIRST_EDITION, LATEST_EDITION = 1, 2
"""The rules of reading. A vocabulary keeps those that its models were trained with."""

# How costly it is to call something an unknown word rather than read words into it.
_GIVING_UP = 120
_GIVING_UP_ON_A_NAME = 70
_GIVING_UP_ON_SPACED_LETTERS = 300
_SHORTEST_SPACED_WORD = 3
_SHORTEST_CODE = 3
_SHORTEST_EMPHASISED = 4

_DIGITS_ARE_LETTERS, _STEPS = range(2)
_BANG, _AT, _QUOTE, _STAR, _S = ord("!"), ord("@"), ord("'"), ord("*"), 19


class Tables(NamedTuple):
    glyphs: Ids
    words: Keys
    trie: Trie
    prices: Prices
    edition: int
    names: Keys
    abusive: Bools
    """For each id, whether it is a word that people hide."""


class Workspace(NamedTuple):
    """The words of a batch so far, and the search's scratch arrays."""

    ids: Ids
    starts: Ids
    ends: Ids
    keys: Keys
    glyphs: Ids
    path: Ids
    stack: Ids
    state: Indices
    """Of this comment: whether it has shown that it spells with digits, and the search's steps."""
    shown: Bytes
    """This comment as it is displayed, if that differs from how it is written."""
    detail: int
    code_mark: int


@step
def _emit(space: Workspace, count: int, word: int, first: int, end: int) -> int:
    space.ids[count] = word
    if space.detail >= PLACES:
        space.starts[count] = space.glyphs[first, START]
        space.ends[count] = space.glyphs[end - 1, END]
    if space.detail == KEYS:
        key = np.uint64(word)
        for at in range(first, end if word < FIRST_WORD else first):
            key = extend_by_code(key, space.glyphs[at, CODE])
        space.keys[count] = key
    return count + 1


@step
def _find_as_spelled(index: Keys, glyphs: Ids, first: int, end: int) -> int:
    key = np.uint64(0)
    for at in range(first, end):
        kind = glyphs[at, KIND]
        if kind > LOOKALIKE and kind != APOSTROPHE:
            return ABSENT
        key = extend(key, BYTE_KEYS[_QUOTE if kind == APOSTROPHE else 96 + glyphs[at, SPELLING]])
    return find(index, key)


@step
def _find_emphasised(index: Keys, glyphs: Ids, first: int, end: int) -> int:
    """The word in `**id**iot`, where two equal runs of stars are emphasis and hide no letter."""
    key = np.uint64(0)
    runs = balance = letters = 0
    for at in range(first, end):
        if glyphs[at, CODE] == _STAR:
            runs += at == first or glyphs[at - 1, CODE] != _STAR
            balance += 1 if runs == 1 else -1
        elif glyphs[at, KIND] > LOOKALIKE:
            return ABSENT
        else:
            key, letters = extend(key, BYTE_KEYS[96 + glyphs[at, SPELLING]]), letters + 1
    paired = runs == 2 and balance == 0 and letters >= _SHORTEST_EMPHASISED
    return find(index, key) if paired else ABSENT


@step
def _emit_respelled(
    tables: Tables, space: Workspace, count: int, first: int, end: int, giving_up: int
) -> int:
    path = space.path
    trie, prices, spent = tables.trie, tables.prices, space.state[_STEPS]
    space.state[_STEPS] = respell(
        trie, prices, space.glyphs, first, end, giving_up, path, space.stack, spent
    )
    # The path leads backwards, so count its words first and then fill them in from the last.
    at = end
    while at > first:
        count += path[at, WORD] != ABSENT
        at = path[at, SOURCE]
    at, slot = end, count
    while at > first:
        if path[at, WORD] != ABSENT:
            slot -= 1
            _emit(space, slot, path[at, WORD], path[at, SOURCE], at)
        at = path[at, SOURCE]
    return count


@step
def _has_small_letter(glyphs: Ids, first: int, end: int) -> bool:
    found = False
    for at in range(first, end):
        found |= (glyphs[at, KIND] == LETTER) & (glyphs[at, TO_LOWER] == 0)
    return found


@step
def _has_abuse(tables: Tables, space: Workspace, first: int, end: int) -> bool:
    found = False
    for at in range(first, end):
        found |= tables.abusive[space.ids[at]]
    return found


@step
def _script_end(glyphs: Ids, first: int, end: int) -> int:
    """Where a word of another script begins or ends, if it is joined to Latin letters.

    One foreign letter may hide a Latin one, and so may two in the middle of a word.
    """
    start, foreign = first, 0
    for at in range(first, end + 1):
        if at == end or glyphs[at, KIND] == LETTER:
            if foreign > 1 + (start > first and at < end):
                return start if start > first else at
            start, foreign = at + 1, 0
        else:
            foreign += glyphs[at, KIND] == FOREIGN
    return end


@step
def _read_word(tables: Tables, space: Workspace, count: int, first: int, end: int) -> int:
    """Read glyphs that were written with no space between them."""
    glyphs = space.glyphs
    latin = lookalike = foreign = digits = changes = 0
    for at in range(first, end):
        kind = glyphs[at, KIND]
        latin += kind == LETTER
        lookalike += kind == LOOKALIKE
        foreign += kind == FOREIGN
        digits += kind == DIGIT
        changes += at > first and (kind == DIGIT) != (glyphs[at - 1, KIND] == DIGIT)
    if foreign and not latin:
        return _emit(space, count, UNKNOWN, first, end)

    letters = latin + lookalike
    capital = glyphs[first, TO_LOWER] != 0
    number = code = False
    if digits:
        counted = glyphs[first, KIND] == DIGIT
        timelike = counted and digits > letters and changes > 1
        # Such as B17CH and 5h17. Only the words around them tell a code from a disguise.
        code = space.code_mark > 0 and letters > 0 and end - first >= _SHORTEST_CODE
        code = code and (timelike or not _has_small_letter(glyphs, first, end))
        # Such as 455, 3rd and A55.
        number = not letters or (changes == 1 and letters <= 2 and (capital or counted))
        number = number and not space.state[_DIGITS_ARE_LETTERS]
        if number and not code:
            return _emit(space, count, NUMBER, first, end)
    elif not letters:
        return count
    else:
        # Quotes, emphasis, #tags and @mentions around a word are no disguise.
        left, right = first, end
        while glyphs[left, KIND] >= MASK or glyphs[left, CODE] == _AT:
            left += 1
        while glyphs[right - 1, KIND] >= MASK:
            right -= 1
        hidden = glyphs[first, KIND] != APOSTROPHE and left > first
        hidden = hidden != (glyphs[end - 1, KIND] == MASK)
        if right - left >= 3 or not hidden:
            word = _find_as_spelled(tables.words, glyphs, left, right)
            possessive = right - left > 2 and glyphs[right - 2, KIND] == APOSTROPHE
            if word == ABSENT and possessive and glyphs[right - 1, SPELLING] == _S:
                right -= 2
                word = _find_as_spelled(tables.words, glyphs, left, right)
            if word != ABSENT:
                return _emit(space, count, word, left, right)
        if tables.edition > FIRST_EDITION and (left > first or right < end):
            word = _find_emphasised(tables.words, glyphs, first, end)
            if word >= FIRST_WORD:
                return _emit(space, count, word, first, end)

    name = capital and latin == end - first and glyphs[end - 1, TO_LOWER] == 0
    before = count
    count = _emit_respelled(
        tables, space, count, first, end, _GIVING_UP_ON_A_NAME if name else _GIVING_UP
    )
    if code and _has_abuse(tables, space, before, count):
        space.ids[count] = space.code_mark
        if space.detail >= PLACES:
            space.starts[count] = space.ends[count] = glyphs[end - 1, END]
        return count + 1
    if number:
        return _emit(space, before, NUMBER, first, end)
    if digits and count == before + 1 and space.ids[before] >= FIRST_WORD:
        space.state[_DIGITS_ARE_LETTERS] |= changes >= 2
    elif digits and (count == before or (not letters and space.ids[before] == UNKNOWN)):
        return _emit(space, before, NUMBER, first, end)
    return count


@step
def _word_at(glyphs: Ids, first: int, size: int) -> tuple[int, int]:
    """Where the word at `first` ends, without and with its exclamation marks."""
    end = first
    while end < size and glyphs[end, KIND] > SYMBOL:
        end += 1
    bare = end
    while bare > first and glyphs[bare - 1, CODE] == _BANG:
        bare -= 1
    return bare, end


@step
def _close_up_spaced_letters(glyphs: Ids, first: int, size: int) -> tuple[int, int]:
    """Move the letters of `i d i o t` together. Returns where they end, and where they ended."""
    singles = letters = 0
    at = last = first
    while at < size:
        bare, end = _word_at(glyphs, at, size)
        if end != at + 1 and bare != at + 1:
            break
        singles += 1
        letters += glyphs[at, KIND] <= LOOKALIKE
        last = at = at + 1
        while end == last and at < size and glyphs[at, KIND] == SEPARATOR:
            at += 1
    if singles < _SHORTEST_SPACED_WORD or not letters:
        return first, last
    closed = first
    for at in range(first, last):
        if glyphs[at, KIND] != SEPARATOR:
            for column in range(COLUMNS):
                glyphs[closed, column] = glyphs[at, column]
            closed += 1
    return closed, last


@step
def read_odd_words(
    tables: Tables, space: Workspace, count: int, text: Bytes, start: int, stop: int
) -> int:
    """Add the words of `text[start:stop]` to the `count` that `space` holds; return the total."""
    glyphs = space.glyphs
    size = decode(text, start, stop, tables.glyphs, glyphs)
    # With a glyph for every byte there is no foreign letter.
    mixed = tables.edition > FIRST_EDITION and size < stop - start
    at = examined = 0
    while at < size:
        if glyphs[at, KIND] == SEPARATOR:
            at += 1
        elif glyphs[at, KIND] == SYMBOL:
            begins = int(np.int64(glyphs[at, START]))
            word = find(tables.words, key_of(text, begins, code_point(text, begins)[1]))
            count = _emit(space, count, UNKNOWN if word == ABSENT else word, at, at + 1)
            at += 1
        else:
            bare, end = _word_at(glyphs, at, size)
            closed = at
            if bare == at + 1 and at >= examined:
                closed, examined = _close_up_spaced_letters(glyphs, at, size)
            if closed > at:
                count = _emit_respelled(
                    tables, space, count, at, closed, _GIVING_UP_ON_SPACED_LETTERS
                )
                at = examined
                continue
            while at < bare:
                cut = _script_end(glyphs, at, bare) if mixed else bare
                count, at = _read_word(tables, space, count, at, cut), cut
            if end > bare:
                count = _emit(space, count, EXCLAMATION, bare, bare + 1)
            at = end
    return count
