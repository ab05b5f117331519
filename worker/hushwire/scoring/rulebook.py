"""A policy, prepared for one bundle: thresholds as arrays, and phrases ready to be found."""

from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np

from hushwire.arrays import Bools, Bytes, Floats, Indices
from hushwire.errors import HushwireError
from hushwire.scoring.policy import Policy, Threshold
from hushwire.scoring.verdicts import ACTIONS, REMOVE, REVIEW
from hushwire.text.phrases import Match, Phrases, reader_for
from hushwire.text.vocabulary import Vocabulary

Matches = dict[int, list[Match]]


class _PhraseLists:
    """A list of phrases for each set of rules, all found in one pass."""

    def __init__(self, lists: Sequence[Sequence[str]], reader: Vocabulary) -> None:
        self._lists = [frozenset(phrases) for phrases in lists]
        union = sorted(frozenset().union(*self._lists))
        self._phrases = Phrases(union, reader) if union else None

    def find(self, texts: Sequence[str], rules: Indices) -> Matches:
        found = {} if self._phrases is None else self._phrases.find(texts)
        return {
            row: own
            for row, matches in found.items()
            if (own := [match for match in matches if match.phrase in self._lists[rules[row]]])
        }


class Rulebook:
    """Rules are numbered: 0 for the general ones, then one number for each community."""

    def __init__(
        self,
        policy: Policy,
        labels: Sequence[str],
        defaults: Mapping[str, float],
        words: Vocabulary,
    ) -> None:
        self._labels = labels
        self._numbers: dict[str | None, int] = {n: i for i, n in enumerate(policy.communities, 1)}
        books = [policy.rules(name) for name in (None, *policy.communities)]
        self._thresholds = {
            REVIEW: self._matrix([{**defaults, **rules.review} for rules in books]),
            REMOVE: self._matrix([rules.remove for rules in books]),
        }
        self._reasons = [
            [*(f"{n} >= {t:g}" for n, t in zip([*labels] * 2, row, strict=True)), "unreadable"]
            for row in np.hstack([self._thresholds[REMOVE], self._thresholds[REVIEW]])
        ]
        self._on_block = np.array([ACTIONS.index(rules.block_action) for rules in books], np.uint8)
        self._on_unreadable = np.array([ACTIONS.index(rules.unreadable) for rules in books], "B")

        phrases = [phrase for rules in books for phrase in rules.block + rules.allow]
        reader = reader_for(phrases, words) if phrases else words
        self.blocked = _PhraseLists([rules.block for rules in books], reader)
        self.allowed = _PhraseLists([rules.allow for rules in books], reader)

    def _matrix(self, thresholds: Sequence[Mapping[str, Threshold]]) -> Floats:
        matrix = np.full((len(thresholds), len(self._labels)), np.inf, np.float32)
        for row, by_label in enumerate(thresholds):
            for label, threshold in by_label.items():
                if label not in self._labels:
                    raise HushwireError(
                        f'the policy has a threshold for "{label}", which is no label of this '
                        f"model. It has: {', '.join(self._labels)}."
                    )
                if threshold != "off":
                    matrix[row, self._labels.index(label)] = threshold
        return matrix

    def rules_for(self, communities: Sequence[str | None] | None, count: int) -> Indices:
        if communities is not None and len(communities) != count:
            raise ValueError(f"there are {count} texts, but {len(communities)} communities")
        if communities is None or not self._numbers:
            return np.zeros(count, np.int64)
        return np.fromiter(map(self._numbers.get, communities, repeat(0)), np.int64, count)

    def _crossed(self, scores: Floats, rules: Indices, action: int) -> Bools:
        thresholds = self._thresholds[action]
        return np.asarray(scores >= (thresholds[rules] if self._numbers else thresholds))

    def decide(
        self, scores: Floats, unreadable: Bools, blocked: Matches, rules: Indices
    ) -> tuple[Bytes, Bools]:
        """Each comment's action, and the labels that passed either threshold."""
        removing = self._crossed(scores, rules, REMOVE)
        crossed = self._crossed(scores, rules, REVIEW) | removing
        actions = np.asarray(crossed.any(axis=1), np.uint8) + removing.any(axis=1)
        np.maximum(actions, self._on_unreadable[rules] * unreadable, out=actions)
        if rows := list(blocked):
            actions[rows] = np.maximum(actions[rows], self._on_block[rules[rows]])
        return actions, crossed

    def reasons(
        self, scores: Floats, actions: Bytes, blocked: Sequence[list[Match] | None], rules: Indices
    ) -> list[str]:
        """Why each of these flagged comments got its action."""
        # The thresholds in the order in which they count: those of removal, then of review.
        crossed = np.hstack([self._crossed(scores, rules, action) for action in (REMOVE, REVIEW)])
        firsts = np.where(crossed.any(axis=1), crossed.argmax(axis=1), -1)
        return [
            f'blocked phrase "{matches[0].phrase}"'
            if matches and self._on_block[rule] >= action
            else self._reasons[rule][first]
            for first, action, matches, rule in zip(
                firsts.tolist(), actions.tolist(), blocked, rules.tolist(), strict=True
            )
        ]
