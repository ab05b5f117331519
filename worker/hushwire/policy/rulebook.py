"""A policy, prepared for one bundle: thresholds as arrays, and phrases ready to be found."""

from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np

from hushwire.arrays import Bools, Bytes, Floats, Indices
from hushwire.bundle.manifest import Threshold
from hushwire.errors import HushwireError
from hushwire.policy.phrases import Match, Phrases
from hushwire.policy.rules import ACTIONS, REMOVE, REVIEW, Policy
from hushwire.text.markup import blank
from hushwire.text.vocabulary import Vocabulary

Matches = dict[int, list[Match]]


class Rulebook:
    """Rules are numbered: 0 for the general ones, then one number for each community."""

    def __init__(
        self,
        policy: Policy,
        labels: Sequence[str],
        defaults: Mapping[str, Threshold],
        words: Vocabulary,
    ) -> None:
        self._labels = labels
        self._numbers: dict[str | None, int] = {n: i for i, n in enumerate(policy.communities, 1)}
        books = [policy.rules(name) for name in (None, *policy.communities)]
        self._thresholds = {
            REVIEW: self._matrix([{**defaults, **rules.review} for rules in books]),
            REMOVE: self._matrix([rules.remove for rules in books]),
        }
        self.own_thresholds = self._matrix([r.review for r in books]), self._thresholds[REMOVE]
        """Those that the operator has set, for review and for removal. The others are infinite."""
        self._reasons = [
            [*(f"{n} >= {t:g}" for n, t in zip([*labels] * 2, row, strict=True)), "unreadable"]
            for row in np.hstack([self._thresholds[REMOVE], self._thresholds[REVIEW]])
        ]
        self._on_block = np.array([ACTIONS.index(rules.block_action) for rules in books], np.uint8)
        self._on_unreadable = np.array([ACTIONS.index(rules.unreadable) for rules in books], "B")

        self._blocked = [frozenset(rules.block) for rules in books]
        self._allowed = [frozenset(rules.allow) for rules in books]
        phrases = sorted(frozenset().union(*self._blocked, *self._allowed))
        self._phrases = Phrases(phrases, words) if phrases else None

    def find_phrases(self, texts: list[str], rules: Indices) -> tuple[list[str], Matches]:
        """The texts with spaces over allowed phrases, and the blocked phrases that remain."""
        found = self._phrases.find(texts) if self._phrases else {}
        seen, blocked = texts.copy() if found else texts, {}
        for row, matches in found.items():
            if allowed := [m[:2] for m in matches if m.phrase in self._allowed[rules[row]]]:
                seen[row] = blank(texts[row], allowed)
            if own := [
                match
                for match in matches
                if match.phrase in self._blocked[rules[row]]
                and seen[row][match.start : match.end] == texts[row][match.start : match.end]
            ]:
                blocked[row] = own
        return seen, blocked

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

    def crossed(self, scores: Floats, rules: Indices) -> Bools:
        """The labels that passed either threshold."""
        return self._crossed(scores, rules, REVIEW) | self._crossed(scores, rules, REMOVE)

    def actions(
        self, scores: Floats, crossed: Bools, unreadable: Bools, blocked: Matches, rules: Indices
    ) -> Bytes:
        removing = self._crossed(scores, rules, REMOVE)
        actions: Bytes = np.asarray(crossed.any(axis=1), np.uint8) + removing.any(axis=1)
        np.maximum(actions, self._on_unreadable[rules] * unreadable, out=actions)
        if rows := list(blocked):
            actions[rows] = np.maximum(actions[rows], self._on_block[rules[rows]])
        return actions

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
