"""The names that formatting and links are recognised by, in a table that kernels can read."""

from functools import cache
from html.entities import html5

import numpy as np

from hushwire.arrays import Bytes, Keys
from hushwire.text.compiled import step
from hushwire.text.words.index import BYTE_KEYS, build_index, extend, find, spell

# The byte that stands before each kind of name in the table.
TAG, ENTITY, SPEECH = b"#$@"

_TAGS = (
    "a abbr b bdi big cite code color colour del dfn em font glow highlight i ins kbd mark s samp "
    "shadow size small span spoiler strike strong sub sup tt u url var wbr"
)
# Words of a sentence to or about a person, which the title of a page seldom has.
_SPEECH = "are he her hes him his i im is kys off she shes should shut stfu ur urself will"


@cache
def build_names() -> Keys:
    """Gives an entity's code point, and 1 for any other name. Letter case is ignored."""
    values = {chr(TAG) + name: 1 for name in _TAGS.split()}
    values |= {chr(SPEECH) + word: 1 for word in _SPEECH.split()}
    for name in sorted(html5, reverse=True):  # Small letters first, so that &gt; wins over &Gt;.
        if name.endswith(";") and len(html5[name]) == 1:
            values[chr(ENTITY) + name[:-1]] = ord(html5[name])
    return build_index(*spell(" ".join(values)), np.array([*values.values()], np.int32))


@step
def look_up(names: Keys, kind: int, text: Bytes, start: int, end: int) -> int:
    key = BYTE_KEYS[kind]
    for at in range(start, end):
        key = extend(key, BYTE_KEYS[text[at]])
    return find(names, key)


@step
def byte_at(text: Bytes, at: int) -> int:
    """0 outside the text."""
    return int(np.int64(text[np.uint64(at)])) if 0 <= at < len(text) else 0


@step
def is_letter(byte: int) -> bool:
    return ord("a") <= byte | 32 <= ord("z")


@step
def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@step
def name_end(text: Bytes, at: int) -> int:
    """Where the letters and digits that start at `at` end."""
    while is_letter(byte_at(text, at)) or is_digit(byte_at(text, at)):
        at += 1
    return at


@step
def _has_you(text: Bytes, start: int, end: int) -> bool:
    """As in "youidiot" and "killyourself", but not in "youtube", "layout" or "young"."""
    for at in range(start, end - 2):
        y, o, u = text[at] | 32, text[at + 1] | 32, text[at + 2] | 32
        if y == ord("y") and o == ord("o") and u == ord("u"):
            following = byte_at(text, at + 3) | 32
            if following != ord("t") and following != ord("n"):
                return True
    return False


@step
def speaks(names: Keys, text: Bytes, start: int, end: int) -> bool:
    """Whether a link's path or a tag's value is worded as a message, and so must be read."""
    while start < end:
        stop = name_end(text, start)
        # A letter before = names a parameter.
        named = stop > start and byte_at(text, stop) != ord("=")
        if _has_you(text, start, stop) or (named and look_up(names, SPEECH, text, start, stop) > 0):
            return True
        start = stop + 1
    return False
