"""A policy, prepared for one bundle: thresholds as arrays, and phrases ready to be found."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from hushwire.arrays import Bools, Bytes, Floats, Indices
from hushwire.bundle.manifest import Threshold
from hushwire.errors import HushwireError
from hushwire.policy.gravity import DISTRESS, GRAVITY, UNREADABLE, gravity_of, priorities
from hushwire.policy.phrases import Match, Phrases
from hushwire.policy.rules import ACTIONS, REMOVE, REVIEW, Policy, Rules
from hushwire.text.markup import blank
from hushwire.text.vocabulary import Vocabulary

Matches = dict[int, list[Match]]


class Rulings(NamedTuple):
    """What the rules make of a batch. `Verdicts` has the same arrays, and describes them."""

    actions: Bytes
    priority: Floats
    labelled: Bools
    unlabelled: Bools


class _PhraseRule(NamedTuple):
    priority: float
    action: int
    label: str | None
    reason: str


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
        self._gravities = np.array(list(map(gravity_of, labels)), np.float32)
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
        self._on_block = [ACTIONS.index(rules.block_action) for rules in books]
        self._reviews_unreadable = np.array([rules.unreadable == "review" for rules in books])

        self._blocked = [self._labels_by_phrase(rules) for rules in books]
        given = {label for book in self._blocked for own in book.values() for label in own}
        self.labels = (*labels, *sorted(given.difference(labels)))
        """Those that a verdict can have: the model's, then those that only phrases give."""
        self._allowed = [frozenset(rules.allow) for rules in books]
        phrases = sorted(frozenset().union(*self._blocked, *self._allowed))
        self._phrases = Phrases(phrases, words) if phrases else None

    def find_phrases(self, texts: list[str], rules: Indices) -> tuple[list[str], Matches]:
        """The texts with spaces over allowed phrases, and the blocked phrases that remain."""
        found = self._phrases.find(texts) if self._phrases else {}
        seen, blocked = texts.copy() if found else texts, {}
        for row, matches in found.items():
            permitted = self._allowed[rules[row]]
            if allowed := [m[:2] for m in matches if m.exact and m.phrase in permitted]:
                seen[row] = blank(texts[row], allowed)
            if own := [
                match
                for match in matches
                if match.phrase in self._blocked[rules[row]]
                and seen[row][match.start : match.end] == texts[row][match.start : match.end]
            ]:
                blocked[row] = own
        return seen, blocked

    def _labels_by_phrase(self, rules: Rules) -> dict[str, tuple[str, ...]]:
        known = dict.fromkeys([*self._labels, *GRAVITY])
        found: dict[str, tuple[str, ...]] = {}
        for entry in rules.block:
            if isinstance(entry, str):
                found.setdefault(entry, ())
            elif entry.label in known:
                found[entry.phrase] = (*found.get(entry.phrase, ()), entry.label)
            else:
                raise HushwireError(
                    f'the policy\'s phrase "{entry.phrase}" has the unknown label "{entry.label}". '
                    f"Choose one of: {', '.join(known)}."
                )
        return found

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

    def _phrase_rules(self, matches: list[Match], rule: int) -> Iterator[_PhraseRule]:
        for phrase in dict.fromkeys(match.phrase for match in matches):
            reason = f'blocked phrase "{phrase}"'
            for label in self._blocked[rule][phrase] or (None,):
                action = REVIEW if label == DISTRESS else self._on_block[rule]
                named = f"{label}: {reason}" if label else reason
                yield _PhraseRule(gravity_of(label), action, label, named)

    def decide(
        self, scores: Floats, crossed: Bools, unreadable: Bools, blocked: Matches, rules: Indices
    ) -> Rulings:
        """A comment gets the strictest action and the highest priority of the rules that fired."""
        unlabelled = unreadable & self._reviews_unreadable[rules]
        actions, priority = unlabelled.astype(np.uint8), unlabelled * np.float32(UNREADABLE)
        labelled = np.zeros((len(scores), len(self.labels)), np.bool_, order="F")
        labelled[:, : len(self._labels)] = crossed
        if len(rows := np.flatnonzero(crossed.any(axis=1))):
            removing = self._crossed(scores[rows], rules[rows], REMOVE).any(axis=1)
            actions[rows] = np.where(removing, REMOVE, REVIEW)
            priority[rows] = priorities(self._gravities, scores[rows], crossed[rows]).max(axis=1)
        for row, matches in blocked.items():
            for fired in self._phrase_rules(matches, rules[row]):
                actions[row] = max(actions[row], fired.action)
                priority[row] = max(priority[row], fired.priority)
                if fired.label:
                    labelled[row, self.labels.index(fired.label)] = True
                else:
                    unlabelled[row] = True
        return Rulings(actions, priority, labelled, unlabelled)

    def reasons(
        self, scores: Floats, actions: Bytes, blocked: Sequence[list[Match] | None], rules: Indices
    ) -> list[str]:
        """For each of these flagged comments, the gravest rule that is enough for its action."""
        removing, reviewing = (self._crossed(scores, rules, action) for action in (REMOVE, REVIEW))
        enough = removing | (reviewing & (actions == REVIEW)[:, None])
        # In the order of `_reasons`, so that of a label's two thresholds that of removal is named.
        by_rule = np.hstack([priorities(self._gravities, scores, f) for f in (removing, enough)])
        highest = by_rule.max(axis=1)
        gravest = np.where(highest > 0, by_rule.argmax(axis=1), -1)
        reasons = [
            self._reasons[rule][at]
            for rule, at in zip(rules.tolist(), gravest.tolist(), strict=True)
        ]
        for row, matches in enumerate(blocked):
            for fired in self._phrase_rules(matches, rules[row]) if matches else ():
                if fired.action >= actions[row] and np.float32(fired.priority) > highest[row]:
                    reasons[row], highest[row] = fired.reason, fired.priority
        return reasons
