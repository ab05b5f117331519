"""How words are used in the training rows."""

import re
from collections import Counter

import numpy as np

from hushwire_trainer.data.examples import Examples

WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")


def distinct_words(text: str) -> list[str]:
    return list(dict.fromkeys(WORD.findall(text.lower().replace("’", "'"))))


class Usage:
    """In how many comments each word occurs, and how many of those are abusive."""

    def __init__(self, examples: Examples) -> None:
        self.comments, self._abusive = Counter[str](), Counter[str]()
        abusive = np.nan_to_num(examples.targets).max(axis=1) > 0.5
        for text, is_abusive in zip(examples.texts, abusive.tolist(), strict=True):
            words = distinct_words(text)
            self.comments.update(words)
            if is_abusive:
                self._abusive.update(words)

    def abusiveness(self, word: str) -> float:
        return self._abusive[word] / (self.comments[word] + 3)
