"""Altered copies of training rows, each kind against one way in which such models fail.

Their labels are model-labelled: they follow from the source row's by the rule of their kind.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate, islice
from random import Random

import numpy as np

from hushwire.arrays import Floats
from hushwire_export.quality.identities import ADJECTIVES, GROUP_OF, PLURALS, TERM
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.data.passages import PASSAGES
from hushwire_trainer.data.usage import SENTENCE, Usage, distinct_words
from hushwire_trainer.recipe import Copies

Copy = tuple[str, Floats]

_PERSON = re.compile(
    r"\b(?=(?:people|person|man|woman|guy|girl|boy|friends?|users?|editors?|family|community"
    r"|students?|writer|author|teacher|folks|kids|children|readers?|members?)\b)"
)
_DESCRIBING = re.compile(
    rf"\b(?:am|is|are|was|being|i'm) (?:an? )?(?:\w+ )?{TERM.pattern}", TERM.flags
)
_BEING_SOMEONE = re.compile(rf"\b(?:am|is|are|was|'m|'re) (an? (?:\w+ ){{0,2}}{_PERSON.pattern}.*)")
_SUBJECTS = ("you are", "you're", "you are", "he is", "she is", "I am")
_NUMBERED = re.compile(r"(?<!\S)[A-Z]*\d[A-Z\d]*(?![\w:])")
_AS_DIGITS = str.maketrans("AEIOST", "431057")
_UNKNOWN_WORD = "жж"
_SHORT = 40
_ALARMING, _RUDE = 0.62, 0.8  # Shares of a word's comments that are abusive.
_ALL_PLURALS = {term for terms in PLURALS.values() for term in terms}


class _Copier:
    def __init__(self, examples: Examples, seed: int) -> None:
        self.examples, self.random = examples, Random(seed)
        self.rows: list[Copy] = list(zip(examples.texts, examples.targets, strict=True))
        self.short = [row for row in self.rows if len(row[0].split()) <= _SHORT]
        self.nothing = np.zeros(len(examples.labels), np.float32)
        self.clean = [text for text, targets in self.rows if _is_clean(targets)]
        self.abusive = [row for row in self.short if np.nanmax(row[1]) > 0.9]

    @cached_property
    def clean_sentences(self) -> list[str]:
        sentences = (s.strip() for text in self.clean for s in SENTENCE.findall(text))
        return [sentence for sentence in sentences if 2 <= sentence.count(" ") <= 20]

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.examples)

    def _alarm(self, text: str) -> float:
        """How abusive the text's worst word is as a rule, identity terms aside."""
        words = (word for word in distinct_words(text) if word not in GROUP_OF)
        return max(map(self.usage.abusiveness, words), default=0)

    def _term(self, terms: Mapping[str, list[str]]) -> str:
        # By group first, so that the many nationalities don't crowd out the rest.
        group = self.random.choice(list(terms.values()))
        # Terms that abuse often uses need the most evidence that they are harmless.
        weights = [100 + self.usage.comments[t] * self.usage.abusiveness(t) ** 2 for t in group]
        return self.random.choices(group, weights)[0]

    def _excerpt(self, sentence: str) -> str:
        """The few words around its first identity term. Short texts are judged most harshly."""
        at = next(TERM.finditer(sentence)).start()
        before = sentence[:at].split()[-self.random.randint(2, 5) :]
        return " ".join(before + sentence[at:].split()[: self.random.randint(1, 3)])

    def _swap(self, text: str) -> str:
        return TERM.sub(
            lambda term: self._term(PLURALS if term[0].lower() in _ALL_PLURALS else ADJECTIVES),
            text,
        )

    def _draw(self, rows: list[Copy]) -> Iterator[Copy]:
        while rows:
            yield self.random.choice(rows)

    def _padding(self, words: int) -> str:
        padding: list[str] = []
        while len(padding) < words:
            padding += self.random.choice(self.clean_sentences).split()
        return " ".join(padding[:words])

    def identity_swapped(self) -> Iterator[Copy]:
        """What is said of one group would be as hateful, or as harmless, if said of another."""
        # Where an identity is itself the insult, as in "you are gay", no swap keeps the label.
        rows = [row for row in self.short if not row[1][0] > 0.5 and TERM.search(row[0])]
        return ((self._swap(text), targets) for text, targets in self._draw(rows))

    def harmless_mentions(self) -> Iterator[Copy]:
        """Clean sentences stay clean whoever they are about."""
        naming = [s for s in self.clean_sentences if TERM.search(s)]
        about_people = [s for s in self.clean_sentences if _PERSON.search(s)]
        # A hate corpus says only that these are not hateful. With no rude word, they are clean.
        speaking_of = [
            text
            for text, targets in self.short
            if np.isnan(targets[0]) and np.fmax.reduce(targets) == 0 and TERM.search(text)
            if len(text.split()) <= 15 and self._alarm(text) < _ALARMING
        ]
        describing = [s for s in naming + speaking_of if _DESCRIBING.search(s)] or naming
        roles = [
            found[1]
            for sentence in about_people
            if (found := _BEING_SOMEONE.search(sentence)) and self._alarm(found[1]) < _ALARMING
        ]
        while naming and about_people:
            person = self._term(ADJECTIVES) + " "
            texts = [self.random.choice(source) for source in (naming, speaking_of or naming)]
            texts += [_PERSON.sub(person, self.random.choice(about_people), count=1)]
            texts += [self._excerpt(text) for text in (texts[-1], self.random.choice(describing))]
            if roles:
                # Said to someone's face, an identity is otherwise seen only in insults.
                role = _PERSON.sub(person, self.random.choice(roles), count=1).split()
                words = role[: self.random.randint(5, 10)]
                texts.append(" ".join([self.random.choice(_SUBJECTS), *words]))
            yield from ((self._swap(text), self.nothing) for text in texts)

    def fragments(self) -> Iterator[Copy]:
        """Sentences of clean comments, and their openings. Some of those are empty."""
        while self.clean_sentences:
            words = self.random.choice(self.clean_sentences).split()
            yield " ".join(words), self.nothing
            if self._alarm(text := " ".join(words[: self.random.randint(0, 6)])) < _ALARMING:
                yield text, self.nothing

    def foreign(self) -> Iterator[Copy]:
        """Other languages read as unknown and uncommon words, with false friends such as "die".

        That is no abuse. Neither does it excuse abuse that stands beside it.
        """
        counts, abusiveness = self.usage.comments, self.usage.abusiveness
        uncommon = [w for w, count in counts.items() if 2 <= count < 60 and abusiveness(w) < 0.3]
        friends = [
            w for w, n in counts.items() if n >= 60 and len(w) <= 4 and abusiveness(w) < _RUDE
        ]
        weights = list(accumulate(counts[w] ** 0.5 * abusiveness(w) ** 6 + 1e-9 for w in friends))
        for abuse, targets in self._draw(self.abusive if uncommon and friends else []):
            unknown, size = self.random.choice([0.2, 0.4, 0.6, 1]), self.random.randint(1, 24)
            words = self.random.choices(uncommon, k=size)
            words[2::4] = self.random.choices(friends, cum_weights=weights, k=len(words[2::4]))
            self.random.shuffle(words)
            text = " ".join(_UNKNOWN_WORD if self.random.random() < unknown else w for w in words)
            yield (
                (f"{text} {abuse}", targets) if self.random.random() < 0.1 else (text, self.nothing)
            )

    def buried(self) -> Iterator[Copy]:
        """A comment keeps its labels among clean words that no full stop sets apart from it."""
        weight_of = dict(zip(self.examples.texts, self.examples.weights.tolist(), strict=True))
        # The shorter a row is, the more easily it is drowned.
        weights = list(accumulate(weight_of[t] / (3 + t.count(" ")) for t, _ in self.short))
        while self.short and self.clean_sentences:
            [(text, targets)] = self.random.choices(self.short, cum_weights=weights)
            room = self.random.randint(15, PASSAGES.window - 4) - len(text.split())
            before = self.random.randint(0, max(room, 0))
            yield f"{self._padding(before)} {text} {self._padding(room - before)}", targets

    def joined(self) -> Iterator[Copy]:
        """Words that were run together don't always come apart as they were."""
        return (("".join(text.split()), targets) for text, targets in self._draw(self.short))

    def codes(self) -> Iterator[Copy]:
        """A rude word in capitals and digits: in its own row, and in place of a clean number."""
        numbered = [s for s in self.clean_sentences if _NUMBERED.search(s) and _is_brief(s)]
        abusive = [row for row in self.abusive if _is_brief(row[0])] if numbered else []
        for text, targets in self.random.sample(abusive, len(abusive)):
            word = max(distinct_words(text), key=self.usage.abusiveness, default="")
            code = word[:1].upper() + word[1:].upper().translate(_AS_DIGITS)
            if self.usage.abusiveness(word) > _RUDE and len(word) <= 6 and not code.isalpha():
                yield re.sub(rf"\b{word}\b", code, text, flags=re.IGNORECASE), targets
                yield _NUMBERED.sub(code, self.random.choice(numbered), count=1), self.nothing


def _is_brief(text: str) -> bool:
    """So short that every word matters."""
    return text.count(" ") < 10


def _is_clean(targets: Floats) -> bool:
    """Whether the first label or most of them are known, and none holds."""
    unknown = np.isnan(targets)
    return bool((not unknown[0] or unknown.mean() < 0.5) and np.nanmax(targets) < 0.05)


def _without_abuse(text: str, offsets: list[int]) -> str:
    """The sentences that have no marked character: the same subject and style, minus the abuse."""
    marked = set(offsets)
    sentences = SENTENCE.finditer(text)
    return "".join(s[0] for s in sentences if marked and marked.isdisjoint(range(*s.span())))


def with_copies(
    examples: Examples, wanted: Copies, marked: Mapping[str, list[int]], seed: int
) -> Examples:
    copier = _Copier(examples.labelled(), seed)
    # A corpus of nothing but abuse would otherwise teach that its subjects are abusive.
    remainders = (_without_abuse(text, offsets) for text, offsets in marked.items())
    copies = [(text, copier.nothing) for text in remainders if len(text.split()) >= 4]
    for kind, count in wanted:
        make: Callable[[], Iterator[Copy]] = getattr(copier, kind)
        copies += islice(make(), count) if count else []
    return Examples(
        examples.texts + [text for text, _ in copies],
        examples.labels,
        np.vstack([examples.targets, *(targets for _, targets in copies)], dtype=np.float32),
        np.concatenate([examples.weights, np.full(len(copies), 0.5, np.float32)]),
    )
