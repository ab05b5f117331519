"""Spellings by sound, such as "stoopid". They join the index of words, so they cost no time."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from hushwire.arrays import Bools, Bytes

# A piece of a word, and what else is written for its sound.
_SOUNDS = {
    "ck": "k kk cc q",
    "c(?=[aoulr]|$)": "k",
    "k": "c",
    "ph": "f",
    "f": "ph",
    "ss": "zz z",
    "(?<=.)s(?![hct])": "z",
    "x": "ks cks",
    "(?<=u)mb": "m",
    "^wh(?=o)": "h",
    "tch": "ch",
    "gg": "g",
    "ee|ea": "ee ea ie",
    "oo": "u ew",
    "(?<=.)u(?=[^aeiou][aeiou])": "oo ew",
    "(?<=.)u(?=ck)": "oo",
    "o(?=s[ei])": "oo u",
    "(?<=.)i": "y",
    "^i": "ee",
    "(?<=[^aeiou])y$": "i ee ie ey",
    "(?<=..)er(?=s?$)": "ur ar",
    "^re": "ree ri",
}
_PIECES = re.compile("|".join(f"({piece})" for piece in _SOUNDS))
_OTHERS = [others.split() for others in _SOUNDS.values()]
_MOST_CHANGES = 2

# Costs are tenths of a nat. The more abusive a word's comments, the less it costs respelled.
_RARE_COST = 124
_ABUSIVE_DISCOUNT, _SUSPECT_DISCOUNT = 25, 10
_SHORTEST_UNKNOWN, _SHORTEST_RARE = 4, 7


def abusive(costs: Bytes) -> Bools:
    """Which words are common, and mostly found in abuse. These are the ones that people hide."""
    discounts = costs[:, 0].astype(np.int64) - costs[:, 1]
    return np.asarray((costs[:, 0] < _RARE_COST) & (discounts >= _ABUSIVE_DISCOUNT))


@lru_cache(4096)
def by_sound(word: str) -> tuple[str, ...]:
    """The other spellings of a word, with up to two of its sounds written differently."""
    beginnings, done = [("", 0)], 0
    for piece in _PIECES.finditer(word):
        kept, others = word[done : piece.start()], _OTHERS[(piece.lastindex or 1) - 1]
        beginnings = [
            (beginning + kept + written, changes + (written != piece[0]))
            for beginning, changes in beginnings
            for written in ([piece[0], *others] if changes < _MOST_CHANGES else [piece[0]])
        ]
        done = piece.end()
    spellings = ((beginning + word[done:], changes) for beginning, changes in beginnings)
    # Two changes leave too little of a short word to know it by.
    return tuple(spelling for spelling, changes in spellings if 0 < 2 * changes < len(spelling))


def respellings(
    words: Sequence[str], costs: Bytes, rare_words: str, expected: Collection[str]
) -> dict[str, int]:
    """Spellings by sound of the abusive and the `expected` words, with the id to read each as.

    A spelling that is a word itself stays that word, unless it is rare and the training rows had it
    in abuse. Short rare words are often names, while a long one hardly sounds alike by chance.
    """
    ids = dict(zip(words, range(len(words)), strict=True))
    found: dict[str, int] = {}
    for meant in [*(ids[word] for word in expected), *np.flatnonzero(abusive(costs)).tolist()]:
        for spelling in by_sound(words[meant]):
            if (own := ids.get(spelling)) is None:
                taken = len(spelling) >= _SHORTEST_UNKNOWN
            else:
                cost, respelled = costs[own].tolist()
                suspect = cost - respelled >= _SUSPECT_DISCOUNT or len(spelling) >= _SHORTEST_RARE
                taken = cost >= _RARE_COST and suspect
            if taken:
                found.setdefault(spelling, meant)
    for name in found.keys() & rare_words.split(" "):
        if len(name) < _SHORTEST_RARE:
            del found[name]
    return found
