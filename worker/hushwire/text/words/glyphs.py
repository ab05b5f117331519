"""Characters as a reader sees them: the layout of the glyph table, and decoding through it.

The trainer builds the table and a bundle carries it, so a comment is read in the same way
whichever version of Unicode the serving Python knows.
"""

from hushwire.arrays import Bytes, Ids
from hushwire.text.compiled import step

SEPARATOR = 0
INVISIBLE = 1
SYMBOL = 2  # A word by itself: an emoji or an ideograph.
LETTER = 3  # Latin, in any typeface and with any accent.
LOOKALIKE = 4  # A letter of another script that passes for a Latin one.
FOREIGN = 5
DIGIT = 6
STAND_IN = 7  # Punctuation that may stand for a letter, as $ does.
MASK = 8  # Punctuation that may hide any letter, as * does.
APOSTROPHE = 9

# Columns of the table, which has a row per code point below TABLE_SIZE. Letters are 1 to 26.
KIND = 0
SPELLING = 1  # Up to three letters of five bits each, the first in the lowest bits.
ALTERNATIVE = 2  # A second letter that the glyph may stand for, or 0.
TO_LOWER = 3  # What to add to the code point to make it lower case.
TABLE_SIZE = 0x20000

# A decoded glyph has one letter in SPELLING, and these columns too.
CODE = 4  # The lower-case code point.
START = 5
END = 6
COLUMNS = 7

# Bytes that are written over formatting. No UTF-8 has the second, which pads a decoded entity.
HIDDEN = 0x01
REST_OF_GLYPH = 0xFF

_LONGEST_RUN = 3  # No word has more of one letter in a row.
_TAGS = 0xE0000  # Invisible from here on; ideographs before.


@step
def code_point(text: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at `at`, and where the next one does."""
    code = int(text[at])
    if code < 0x80:
        return code, at + 1
    size = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
    code &= 0xFF >> (size + 1)
    for follower in range(at + 1, at + size):
        code = (code << 6) | (text[follower] & 0x3F)
    return code, at + size


@step
def decode(text: Bytes, start: int, end: int, table: Ids, glyphs: Ids) -> int:
    """Write the visible glyphs of `text[start:end]`, at most one a byte, and count them."""
    count = run = 0
    while start < end:
        if text[start] == REST_OF_GLYPH:
            if count and glyphs[count - 1, END] == start:
                glyphs[count - 1, END] += 1
            start += 1
            continue
        code, following = code_point(text, start)
        kind, spelling, alternative, to_lower = SYMBOL if code < _TAGS else INVISIBLE, 0, 0, 0
        if code < TABLE_SIZE:
            kind, spelling = table[code, KIND], table[code, SPELLING]
            alternative, to_lower = table[code, ALTERNATIVE], table[code, TO_LOWER]
        while kind != INVISIBLE:
            letter = spelling & 31
            repeated = count > 0 and letter != 0 and glyphs[count - 1, SPELLING] == letter
            run = run + 1 if repeated and kind != DIGIT else 1
            if run <= _LONGEST_RUN:
                glyphs[count, KIND], glyphs[count, SPELLING] = kind, letter
                glyphs[count, ALTERNATIVE], glyphs[count, TO_LOWER] = alternative, to_lower
                glyphs[count, CODE], glyphs[count, START] = code + to_lower, start
                count += 1
            glyphs[count - 1, END] = following
            spelling >>= 5
            if spelling == 0:
                break
        start = following
    return count
