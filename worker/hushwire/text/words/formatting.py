"""Overwrites what a reader of a comment does not see or does not read as words.

Nothing moves, so a place in the result is the same place in the comment. Each step is given the
place of a mark, and returns where the formatting that it overwrote ends, or that place if none.
"""

import numpy as np

from hushwire.arrays import Bytes, Keys
from hushwire.text.compiled import kernel, step
from hushwire.text.words.glyphs import HIDDEN, REST_OF_GLYPH
from hushwire.text.words.index import BYTE_KEYS, FIRST_WORD, MARK, extend, find
from hushwire.text.words.names import (
    ENTITY,
    TAG,
    byte_at,
    is_digit,
    is_letter,
    look_up,
    name_end,
    speaks,
)

_SPACE = ord(" ")
_LONGEST_TAG = 80
_UNKNOWN_RANK = 1 << 22
_IRC_COLOUR = 3
_SECTION_SIGN = 0xC2, 0xA7


def _byte_set(members: bytes) -> Bytes:
    return np.isin(np.arange(256), list(members)).astype(np.uint8)


_COLOURS = _byte_set(b"0123456789abcdefklmnorxABCDEFKLMNORX")
_CONTINUES_PATH = _byte_set(b"_/?#&%0123456789")
_IN_PATHS = _byte_set(bytes(range(33, 127)).translate(None, b'"<>[]{}|\\^`*!'))


@step
def _fill(text: Bytes, start: int, end: int, byte: int) -> int:
    for at in range(start, end):
        text[at] = byte
    return end


@step
def _has_closing_tag(text: Bytes) -> bool:
    found = False
    for at in range(1, len(text)):
        found |= (text[at] == ord("/")) & ((text[at - 1] == ord("<")) | (text[at - 1] == ord("[")))
    return found


@step
def _tag_end(names: Keys, text: Bytes, at: int, keep_links: bool) -> int:
    """Where the HTML or BBCode tag at `at` ends, if it is one that leaves a word whole."""
    first = at + 1 + (byte_at(text, at + 1) == ord("/"))
    named = end = name_end(text, first)
    if named == first or look_up(names, TAG, text, first, named) < 0:
        return at
    closer, assigns, bare = text[at] + 2, False, True
    while byte_at(text, end) != closer:
        byte = byte_at(text, end)
        if byte == 0 or byte == ord("<") or byte == ord("[") or end - at > _LONGEST_TAG:
            return at
        if keep_links and byte == ord("."):
            return at
        assigns |= byte == ord("=")
        bare &= (byte == _SPACE) | (byte == ord("/"))
        end += 1
    return end + 1 if bare or (assigns and not speaks(names, text, named, end)) else at


@step
def _write(text: Bytes, at: int, code: int) -> int:
    """Write a code point as UTF-8, and return where it ends."""
    size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for follower in range(size - 1, 0, -1):
        text[at + follower] = 0x80 | (code & 0x3F)
        code >>= 6
    text[at] = code if size == 1 else ((0xFF00 >> size) & 0xFF) | code
    return at + size


@step
def _number(text: Bytes, at: int, base: int) -> tuple[int, int]:
    """The number that is written from `at` on, and where it ends."""
    value = 0
    while True:
        byte = byte_at(text, at)
        digit = byte - ord("0") if is_digit(byte) else (byte | 32) - ord("a") + 10
        if not (is_digit(byte) or is_letter(byte)) or digit >= base:
            return value, at
        value, at = min(value * base + digit, 0x110000), at + 1


@step
def _entity(names: Keys, text: Bytes, at: int) -> int:
    if byte_at(text, at + 1) == ord("#"):
        hexadecimal = byte_at(text, at + 2) | 32 == ord("x")
        code, end = _number(text, at + 2 + hexadecimal, 16 if hexadecimal else 10)
    else:
        end = name_end(text, at + 1)
        code = look_up(names, ENTITY, text, at + 1, end) if byte_at(text, end) == ord(";") else 0
    if not 0 < code < 0x110000:
        return at
    end += byte_at(text, end) == ord(";")
    parts_words = code < 0x80 and BYTE_KEYS[code] <= MARK
    return _fill(text, _write(text, at, code), end, _SPACE if parts_words else REST_OF_GLYPH)


@step
def _is_game_colour(text: Bytes, at: int) -> bool:
    mark, code = byte_at(text, at), byte_at(text, at + 1)
    return bool((mark == ord("&") and _COLOURS[code]) or (mark == ord("^") and is_digit(code)))


@step
def _is_in_word(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte) or byte == HIDDEN


@step
def _rank(words: Keys, key: np.uint64) -> int:
    """Lower for a commoner word."""
    word = find(words, key) if key else FIRST_WORD
    return word if word >= FIRST_WORD else _UNKNOWN_RANK


@step
def _game_colours(words: Keys, text: Bytes, at: int, judged: int) -> tuple[int, bool]:
    """Hide every &c and ^1 of a word, unless its pieces are likelier words, as in rock&roll.

    Returns where the word ends, and whether it changed. It starts no earlier than `judged`.
    """
    start = at
    while start > judged and _is_in_word(byte_at(text, start - 1)):
        start -= 1
    joined = piece = np.uint64(0)
    end, rarest, continues = start, 0, False
    while True:
        if _is_game_colour(text, end):
            rarest = max(rarest, _rank(words, piece))
            piece, end = BYTE_KEYS[text[end + 1]], end + 2
        elif _is_in_word(byte_at(text, end)):
            if text[end] != HIDDEN:
                addition = BYTE_KEYS[text[end]]
                joined, piece = extend(joined, addition), extend(piece, addition)
                continues |= end > at and is_letter(byte_at(text, end))
            end += 1
        else:
            break
    if not continues or max(rarest, _rank(words, piece)) < _rank(words, joined):
        return end, False
    for place in range(at, end):
        if _is_game_colour(text, place):
            _fill(text, place, place + 2, HIDDEN)
    return end, True


@step
def _two_digits(text: Bytes, at: int) -> int:
    at += is_digit(byte_at(text, at))
    return at + is_digit(byte_at(text, at))


@step
def _irc_colour(text: Bytes, at: int) -> int:
    end = _two_digits(text, at + 1)
    if end > at + 1 and byte_at(text, end) == ord(",") and is_digit(byte_at(text, end + 1)):
        end = _two_digits(text, end + 1)
    return _fill(text, at, end, HIDDEN)


@step
def _path_end(text: Bytes, at: int) -> int:
    """Where the link ends, if the slash at `at` follows the name of a host."""
    host, dotted = at, False
    while True:
        byte = byte_at(text, host - 1)
        if not (is_letter(byte) or is_digit(byte) or byte == ord(".") or byte == ord("-")):
            break
        host, dotted = host - 1, dotted or byte == ord(".")
    schemed = byte_at(text, host - 1) == ord("/") and byte_at(text, host - 3) == ord(":")
    www = byte_at(text, host + 3) == ord(".")
    for place in range(host, host + 3):
        www &= byte_at(text, place) | 32 == ord("w")
    end = at
    while dotted and (schemed or www) and _IN_PATHS[byte_at(text, end)]:
        # A comma or a bracket ends a link, unless more path follows, as in Up_(film)#Plot.
        ends = text[end] == ord(",") or text[end] == ord(")")
        if ends and not _CONTINUES_PATH[byte_at(text, end + 1)]:
            break
        end += 1
    return end


@step
def _pair(text: Bytes, at: int, size: int, opened: int) -> tuple[int, bool]:
    """Hide this mark and the one at `opened` if they enclose text, or else let this one open.

    Returns the place of the open mark, or -1, and whether a pair was hidden.
    """
    if opened >= 0 and text[at - 1] > _SPACE:
        _fill(text, opened, opened + size, HIDDEN)
        _fill(text, at, at + size, HIDDEN)
        return -1, True
    return (at if byte_at(text, at + size) > _SPACE else -1), False


@step
def _next_mark(text: Bytes, start: int, end: int) -> int:
    at, size, one = np.uint64(start), np.uint64(end), np.uint64(1)
    while at + np.uint64(4) <= size:
        keys = BYTE_KEYS[text[at]] | BYTE_KEYS[text[at + one]]
        keys |= BYTE_KEYS[text[at + np.uint64(2)]] | BYTE_KEYS[text[at + np.uint64(3)]]
        if keys & MARK:
            break
        at += np.uint64(4)
    while at < size and not BYTE_KEYS[text[at]] & MARK:
        at += one
    return int(np.int64(at))


@kernel
def hide_formatting(
    names: Keys, words: Keys, text: Bytes, marks_end: int, keep_links: bool
) -> tuple[bool, bool]:
    """Change `text` in place, given that all its marks lie before `marks_end`.

    Returns whether it changed, and whether it may hold an override.
    """
    changed = overridden = False
    spoiler = struck = underlined = code = closes = -1
    judged = link = 0
    at = _next_mark(text, 0, marks_end)
    while at < marks_end:
        byte, following = byte_at(text, at), byte_at(text, at + 1)
        end, skip, hid = at, 1, False
        if byte == ord("<") or byte == ord("["):
            stop = _tag_end(names, text, at, keep_links)
            if stop > at:
                closes = int(_has_closing_tag(text)) if closes < 0 else closes
                # With nothing to close them, the brackets of [s][h][i][t] are only brackets.
                inside = _is_in_word(byte_at(text, at - 1)) and is_letter(byte_at(text, stop))
                end = _fill(text, at, stop, HIDDEN) if closes or inside else at
        elif byte == ord("&") or byte == ord("^"):
            end = _entity(names, text, at) if byte == ord("&") else at
            overridden |= end > at and text[at] == 0xE2
            if end == at and at >= max(judged, link) and _is_game_colour(text, at):
                judged, hid = _game_colours(words, text, at, judged)
        elif byte == _SECTION_SIGN[1]:
            if byte_at(text, at - 1) == _SECTION_SIGN[0] and _COLOURS[following]:
                end = _fill(text, at - 1, at + 2, HIDDEN)
        elif byte == _IRC_COLOUR:
            end = _irc_colour(text, at)
        elif byte == ord("/"):
            if at >= link:
                link = _path_end(text, at)
                if link > at and not keep_links and not speaks(names, text, at, link):
                    end = _fill(text, at, link, _SPACE)
        elif byte == ord("`"):
            code, hid = _pair(text, at, 1, code)
        elif byte >= 0x80:
            overridden = True
        elif byte == following:
            skip = 2
            if byte == ord("|"):
                spoiler, hid = _pair(text, at, 2, spoiler)
            elif byte == ord("~"):
                struck, hid = _pair(text, at, 2, struck)
            else:
                underlined, hid = _pair(text, at, 2, underlined)
        changed |= hid or end > at
        at = _next_mark(text, max(end, at + skip), marks_end)
    return changed, overridden
