"""Puts the text after a right-to-left override in the order in which it is displayed."""

from hushwire.arrays import Bytes, Ids
from hushwire.text.compiled import kernel, step
from hushwire.text.words.glyphs import REST_OF_GLYPH
from hushwire.text.words.names import byte_at

_OVERRIDE = 0x202E
_LINE = 400
"""A display reverses each line by itself. One is taken to end at a space after so many bytes,
or anywhere after twice as many."""


@step
def _control(text: Bytes, at: int) -> int:
    """The code point at `at` if it is from U+2000 to U+2FFF, as the controls of direction are."""
    if text[at] != 0xE2:
        return 0
    return 0x2000 | (byte_at(text, at + 1) & 0x3F) << 6 | (byte_at(text, at + 2) & 0x3F)


@step
def _starts_character(byte: int) -> bool:
    return byte & 0xC0 != 0x80 and byte != REST_OF_GLYPH


@step
def _ends_line(text: Bytes, start: int, at: int) -> bool:
    if at - start > 2 * _LINE:
        return _starts_character(text[at])
    return at - start > _LINE and byte_at(text, at) == ord(" ")


@step
def _flip(text: Bytes, start: int, end: int) -> None:
    for step_in in range((end - start) // 2):
        left, right = start + step_in, end - 1 - step_in
        text[left], text[right] = text[right], text[left]


@step
def _reverse(text: Bytes, start: int, end: int) -> None:
    """Reverse the characters, keeping the bytes of each in their order."""
    _flip(text, start, end)
    first = start
    for at in range(start, end):
        if _starts_character(text[at]):
            _flip(text, first, at + 1)
            first = at + 1


@kernel
def reverse_overrides(text: Bytes, stretches: Ids) -> int:
    """Change `text` in place. Writes each reversed stretch's start and end, and counts those."""
    count = depth = start = inner = 0
    forwards = False
    for at in range(len(text) + 1):
        control = _control(text, at) if at < len(text) else 0
        if not depth:
            if control == _OVERRIDE:
                depth, start = 1, at + 3
            continue
        if control == 0x202C or control == 0x2069:
            depth -= 1
        elif 0x202A <= control <= _OVERRIDE or 0x2066 <= control <= 0x2068:
            depth += 1
            if depth == 2:
                inner, forwards = at + 3, control != _OVERRIDE
        if at == len(text) or text[at] == ord("\n"):
            depth = 0
        ends = not depth or _ends_line(text, start, at)
        if forwards and (depth < 2 or ends):
            # What is embedded in an override runs left to right, so it is reversed twice.
            _reverse(text, inner, at)
            forwards = depth >= 2
        if ends:
            if at > start:
                _reverse(text, start, at)
                stretches[count], stretches[count + 1] = start, at
                count += 2
            start = inner = at + (byte_at(text, at) == ord(" "))
    return count


@step
def widen(places: Ids, stretches: Ids, side: int) -> None:
    """Move each place inside a reversed stretch to its start (`side` 0) or its end (1)."""
    at = 0
    for word in range(len(places)):
        while at < len(stretches) and stretches[at + 1] <= places[word]:
            at += 2
        if at < len(stretches) and stretches[at] < places[word]:
            places[word] = stretches[at + side]
