"""How words are used in the training rows."""

import re
from collections import Counter
from math import isnan

import numpy as np

from hushwire_trainer.data.examples import Examples

WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")
SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


def distinct_words(text: str) -> list[str]:
    return list(dict.fromkeys(WORD.findall(text.lower().replace("’", "'"))))


class Usage:
    """In how many comments each word occurs, and how many of those are abusive."""

    def __init__(self, examples: Examples) -> None:
        self.comments, self._abusive = Counter[str](), Counter[str]()
        self._rated, self._rude = Counter[str](), Counter[str]()
        abusive = (np.nan_to_num(examples.targets).max(axis=1) > 0.5).tolist()
        firsts = examples.targets[:, 0].tolist()
        for text, is_abusive, first in zip(examples.texts, abusive, firsts, strict=True):
            words = distinct_words(text)
            self.comments.update(words)
            self._abusive.update(words * is_abusive)
            self._rated.update(words * (not isnan(first)))
            self._rude.update(words * (first > 0.5))

    def abusiveness(self, word: str) -> float:
        """By any label, or by the first alone, as a row that lacks it may swear and be harmless."""
        by_any = self._abusive[word] / (self.comments[word] + 3)
        return max(by_any, self._rude[word] / (self._rated[word] + 3))
