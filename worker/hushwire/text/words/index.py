"""Finding a word's id by its spelling: a hash table that kernels can read."""

import string

import numpy as np

from hushwire.arrays import Bytes, Ids, Indices, Keys
from hushwire.text.compiled import kernel, step

# Ids that stand for no one word. The padding's is 0.
UNKNOWN = 1
RARE = 2  # A real word, such as a place name, that the model has nothing to say about.
NUMBER = 3
EXCLAMATION = 4
FIRST_WORD = 5
ABSENT = -1

_ID_BITS = np.uint64(22)
_ID_MASK = np.uint64((1 << 22) - 1)
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_HOT_BITS = np.uint64(15)
_HOT = np.uint64(1 << 15)

MARK = np.uint64(1)
"""The bit of a byte's key that says it may belong to formatting, a link or an override."""
IN_WORD = np.uint64(63)
"""The place of the bit that says it can be part of a word."""


def _byte_keys() -> Keys:
    keys = np.zeros(256, np.uint64)
    inside_words = [*(string.ascii_lowercase + string.digits + "'*#@$!").encode(), *range(127, 256)]
    inside_words += [byte for byte in range(32) if not chr(byte).isspace()]
    keys[inside_words] = np.random.PCG64(1).random_raw(len(inside_words)) & ~MARK
    keys[inside_words] |= np.uint64(1) << IN_WORD
    keys[list(b"<[&^|~_`/\x03\xa7\xae")] |= MARK  # The last two end § and U+202E in UTF-8.
    keys[ord("A") : ord("Z") + 1] = keys[ord("a") : ord("z") + 1]
    return keys


BYTE_KEYS = _byte_keys()
"""A random number for each byte that can be part of a word, and at most `MARK` for the others."""


def spell(words: str) -> tuple[Bytes, Indices]:
    """The bytes of words that have spaces between them, and the places of those spaces."""
    spellings = np.frombuffer(f" {words.strip()} ".encode(), np.uint8)
    return spellings, np.flatnonzero(spellings == ord(" "))


@step
def extend(key: np.uint64, addition: np.uint64) -> np.uint64:
    """The key of a word with one more byte. It takes two cycles, where a product takes four."""
    return ((key << np.uint64(7)) | (key >> np.uint64(57))) ^ addition


@step
def between(before: np.uint64, after: np.uint64, size: int) -> np.uint64:
    """The key of just the `size` bytes that extended `before` to `after`."""
    turn, mask = np.uint64(7 * size), np.uint64(63)
    return after ^ ((before << (turn & mask)) | (before >> (-turn & mask)))


@step
def extend_by_code(key: np.uint64, code: int) -> np.uint64:
    return extend(key, np.uint64(code) * _SPREAD)


@step
def key_of(text: Bytes, start: int, end: int) -> np.uint64:
    key = np.uint64(0)
    for at in range(start, end):
        key = extend(key, BYTE_KEYS[text[at]])
    return key


@step
def _hot_slot(key: np.uint64) -> np.uint64:
    return (key * _SPREAD) >> (np.uint64(64) - _HOT_BITS)


@step
def _slot(slots: Keys, key: np.uint64) -> np.uint64:
    """Where `key` is, or else the empty slot where it belongs."""
    last = np.uint64(len(slots)) - _HOT - np.uint64(1)
    at = ((key * _SPREAD) >> np.uint64(24)) & last
    while (slots[_HOT + at] ^ key) >> _ID_BITS and slots[_HOT + at]:
        at = (at + np.uint64(1)) & last
    return _HOT + at


@step
def find_if_common(slots: Keys, key: np.uint64) -> int:
    """One look and no branch. It finds nine words of running text in ten."""
    entry = slots[_hot_slot(key)]
    return ABSENT if (entry ^ key) >> _ID_BITS else int(np.int64(entry & _ID_MASK))


@step
def find(slots: Keys, key: np.uint64) -> int:
    word = find_if_common(slots, key)
    if word > 0:
        return word
    entry = slots[_slot(slots, key)]
    return int(np.int64(entry & _ID_MASK)) if entry else ABSENT


@kernel
def build_index(spellings: Bytes, spaces: Indices, ids: Ids) -> Keys:
    """A slot holds the top of a key and an id. Give the commonest words first; they win ties.

    Those words also get a slot in a first part of the table, which fits a processor's cache.
    """
    size = 16
    while size < 2 * len(ids):
        size *= 2
    slots = np.zeros(np.int64(_HOT) + size, np.uint64)
    for word in range(len(ids)):
        key = key_of(spellings, spaces[word] + 1, spaces[word + 1])
        at = _slot(slots, key)
        if not slots[at]:
            slots[at] = (key & ~_ID_MASK) | np.uint64(ids[word])
            slots[_hot_slot(key)] = slots[_hot_slot(key)] or slots[at]
    return slots
