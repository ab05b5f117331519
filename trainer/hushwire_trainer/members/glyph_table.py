"""Builds the table that tells the text reader what each character looks like."""

import unicodedata
from functools import cache

import numpy as np
from anyascii import anyascii

from hushwire.arrays import Ids
from hushwire.text.words import glyphs


def _pairs(table: str) -> dict[str, str]:
    return {entry[0]: entry[1:] for entry in table.split()}


# A character, then the one or two letters that it may be taken for.
_DIGITS = _pairs("0o 1il 2z 3e 4a 5s 6gb 7t 8b 9g")
_STAND_INS = _pairs("@a $s !il €e ¢c ¡i")
_LOOKALIKES = _pairs(
    # Cyrillic
    "аa вb гr еe ёe іi їi јj кk мm нh оo пn рp сc тt уy хx ьb шw ѕs ԁd ԛq ԝw һh ӏli ѵv үy ԍg иun"
    " ґr єe АA ВB ЕE ЁE ІIL ЇI ЈJ КK МM НH ОO РP СC ТT УY ХX ЅS ԚQ ԜW ӀIL ҮY ԌG ИN ЯR Ѵv Ԁd Һh"
    # Greek
    " αa βb γy εe ηn ιi κk μu νv οo ρp σo τt υu χx ωw ϲc ϳj ςc ΑA ΒB ΕE ΖZ ΗH ΙIL ΚK ΜM ΝN ΟO"
    " ΡP ΤT ΥY ΧX ϹC ϜF"
    # Armenian, Cherokee and Lisu
    " օo սu ոn հh ցg զq աw ՕO ՍU ՏS ԼL ᎪA ᏴB ᏟC ᎠD ᎬE ᏀG ᎻH ᎥI ᎫJ ᏦK ᏞL ᎷM ᏢP ᏒR ᏚS ᎢT ᏙV ᎳW ᏃZ"
    " ꓮA ꓐB ꓚC ꓓD ꓰE ꓝF ꓖG ꓧH ꓲI ꓙJ ꓗK ꓡL ꓟM ꓠN ꓳO ꓑP ꓣR ꓢS ꓔT ꓴU ꓦV ꓪW ꓫX ꓬY ꓜZ"
)
_MASKS = "*#∗✱⁎"
_APOSTROPHES = "'’‘ʼ´"
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
# Scripts that put no spaces between words.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def _latin_spelling(character: str, name: str) -> str:
    """The plain letters of an accented, styled or enclosed Latin letter; else nothing."""
    if "LATIN" not in name and not name.startswith("REGIONAL INDICATOR"):
        return ""
    spelling = anyascii(character).strip("()")
    # Never more letters than bytes: the kernel sizes its arrays by bytes.
    return spelling[: min(3, len(character.encode()))] if spelling.isalpha() else ""


def _describe(character: str) -> tuple[int, str, str]:
    """A character's kind, its spelling and a letter that it may also stand for."""
    category = unicodedata.category(character)
    if category in ("Cf", "Mn", "Me") or character in _BLANK_LETTERS:
        return glyphs.INVISIBLE, "", ""
    if category == "Cc":
        return glyphs.SEPARATOR if character.isspace() else glyphs.INVISIBLE, "", ""
    if character in _APOSTROPHES:
        return glyphs.APOSTROPHE, "", ""

    decomposed = unicodedata.normalize("NFKD", character)
    base = "".join(part for part in decomposed if not unicodedata.combining(part))
    base = base if len(base) == 1 else character
    for kind, table in (
        (glyphs.LOOKALIKE, _LOOKALIKES),
        (glyphs.STAND_IN, _STAND_INS),
        (glyphs.DIGIT, _DIGITS),
    ):
        if letters := table.get(character) or table.get(base):
            return kind, letters[0], letters[1:]
    name = unicodedata.name(base, "")
    if spelling := _latin_spelling(base, name):
        # A capital I passes for a small l, and the other way round.
        return glyphs.LETTER, spelling, {"I": "l", "l": "i"}.get(spelling, "")
    if base in _MASKS:
        return glyphs.MASK, "", ""
    if category == "Nd":
        return glyphs.DIGIT, "", ""
    if category[0] in "LM":
        return glyphs.SYMBOL if name.startswith(_UNSPACED) else glyphs.FOREIGN, "", ""
    # Emoji that are newer than this Python's Unicode tables are still unassigned in them.
    if category == "So" or 0x1F300 <= ord(character) < 0x1FB00:
        return glyphs.SYMBOL, "", ""
    return glyphs.SEPARATOR, "", ""


def _pack(letters: str) -> int:
    return sum((ord(letter) - 96) << (5 * place) for place, letter in enumerate(letters.lower()))


@cache
def build_glyph_table() -> Ids:
    table = np.zeros((glyphs.TABLE_SIZE, 4), np.int32)
    for code in range(glyphs.TABLE_SIZE):
        kind, spelling, alternative = _describe(chr(code))
        table[code] = kind, _pack(spelling), _pack(alternative), ord(chr(code).lower()[0]) - code
    return table
