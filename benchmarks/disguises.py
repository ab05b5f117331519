"""Ways in which people respell a comment to get it past a filter."""

import re
from collections.abc import Callable
from random import Random

_WORD = re.compile(r"[A-Za-z]{4,}")
_LOOKALIKES = str.maketrans("aceiopxyACEHKMOPT", "асеіорхуАСЕНКМОРТ")
_ACCENTS = str.maketrans("aeiouAEIOU", "áëîöüÁËÎÖÜ")
_DIGITS = str.maketrans("aeiostAEIOST", "431057431057")


def _at_a_vowel(word: str, random: Random, change: Callable[[str], str]) -> str:
    vowels = [at for at in range(1, len(word)) if word[at] in "aeiouAEIOU"]
    at = random.choice(vowels or [1])
    return word[:at] + change(word[at]) + word[at + 1 :]


_WORD_BY_WORD: dict[str, Callable[[str, Random], str]] = {
    "invisible characters": lambda word, random: random.choice("\u200b\u200d\u00ad").join(word),
    "look-alike letters": lambda word, _: word.translate(_LOOKALIKES),
    "accents": lambda word, _: word.translate(_ACCENTS),
    "digits for letters": lambda word, _: word.translate(_DIGITS),
    "stars for letters": lambda word, random: _at_a_vowel(word, random, lambda _: "*"),
    "spaced letters": lambda word, random: random.choice(" .-").join(word),
    "stretched letters": lambda word, random: _at_a_vowel(word, random, lambda vowel: vowel * 4),
}
KINDS = (*_WORD_BY_WORD, "joined words")


def disguise(text: str, kind: str, random: Random) -> str:
    """Every word of four letters or more is respelled, or else every space is taken out."""
    if kind == "joined words":
        return "".join(text.split())
    return _WORD.sub(lambda word: _WORD_BY_WORD[kind](word[0], random), text)


def bury(text: str, sentences: list[str], count: int, random: Random) -> str:
    """Somewhere among random sentences that come to at least `count` words."""
    chosen = []
    while count > 0:
        chosen.append(random.choice(sentences))
        count -= len(chosen[-1].split())
    chosen.insert(random.randint(0, len(chosen)), text)
    return " ".join(chosen)
