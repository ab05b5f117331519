"""Compares a candidate with the current bundle on a test set, at the operator's thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from hushwire import Moderator
from hushwire.arrays import Bools, Floats
from hushwire.policy.flagging import labels_on
from hushwire.scoring.verdicts import REMOVE, Verdicts
from hushwire_export.quality.tables import rows_by_group
from hushwire_export.quality.truth import any_holds, should_flag, with_implied
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.retraining import paired
from hushwire_trainer.retraining.paired import Evidence, Flags

EVERYONE = "all comments"

_UNEXPLAINED = 2
"""The factor by which flags may change on comments for which the test set lacks the label."""
_FLOOD = 0.1
"""Of the comments with no positive label, the share that may gain flags that can't be judged."""
_WHEN_OFF = 0.5
"""Where a label that is off is compared. Its scores are still served, so they matter."""


@dataclass
class Line:
    """One rule, such as `toxic >= 0.5`, on the comments that mention one group."""

    group: str
    rule: str
    right: Flags
    wrong: Flags
    unknown: Flags
    """On comments that lack the rule's label, and for which another label holds."""
    unlabelled: Flags
    """On comments that lack the rule's label, and for which no label is known to hold."""
    room: float
    """How many more of those may be flagged."""
    worse: dict[str, float] = field(default_factory=dict)
    """The measures that are worse beyond noise, with their p-values."""

    def tests(self) -> dict[str, Evidence]:
        right, wrong, unknown = self.right, self.wrong, self.unknown
        tests = {"recall": paired.fewer(right)}
        if right.rows:
            tests["precision"] = paired.less_precise(right, wrong)
        # More flags are no fault in themselves, but they are if most of the added ones are wrong.
        if wrong.gained - wrong.lost > right.gained - right.lost:
            tests["volume"] = paired.more(wrong)
        if unknown.candidate > _UNEXPLAINED * unknown.current:
            tests["unlabelled volume"] = paired.more(unknown)
        elif (both := unknown + self.unlabelled).current > _UNEXPLAINED * both.candidate:
            tests["unlabelled volume"] = paired.fewer(both)
        if self.unlabelled.candidate - self.unlabelled.current > self.room:
            tests["flood"] = paired.more(self.unlabelled)
        return tests


@dataclass(frozen=True)
class Comparison:
    current: Verdicts
    candidate: Verdicts
    lines: list[Line]

    @property
    def passed(self) -> bool:
        return not any(line.worse for line in self.lines)


def compare(current: Moderator, candidate: Moderator, test: Examples) -> Comparison:
    """Both have the operator's policy. The candidate has every label of the current bundle."""

    @cache
    def judged(community: str | None) -> list[Verdicts]:
        """A community's thresholds widen the cascade's bands for its own comments."""
        return [m.judge(test.texts, [community] * len(test.texts)) for m in (current, candidate)]

    old, new = judged(None)
    on = labels_on(candidate.manifest.thresholds, candidate.policy)
    raised = new.crossed.copy()
    raised[:, [test.labels.index(label) for label in current.labels]] |= old.crossed
    overall = should_flag(test.targets, test.labels, on, raised)
    rules: list[tuple[str, Floats, Bools, Bools]] = [("flagged", overall, old.flagged, new.flagged)]
    removed = old.actions == REMOVE, new.actions == REMOVE
    if np.any(removed):
        rules.append(("removed", overall, *removed))
    targets = with_implied(test.targets, test.labels)
    for label in current.labels:
        column = test.labels.index(label)
        thresholds, off = dict(_thresholds(current, candidate, label)), ""
        if not thresholds and not np.isnan(test.targets[:, column]).all():
            thresholds, off = {(_WHEN_OFF, _WHEN_OFF): None}, " (off)"
        for (before, after), community in thresholds.items():
            name = f"{label} >= {before:g}" + f" -> {after:g}" * (before != after) + off
            theirs, ours = (verdicts.scores[label] for verdicts in judged(community))
            rules.append((name, targets[:, column], theirs >= before, ours >= after))

    groups = {EVERYONE: np.ones(len(test.texts), np.bool_)} | rows_by_group(test.texts)
    lines, quiet = [], ~any_holds(test.targets, test.labels, test.labels)
    for group, rows in groups.items():
        for name, truth, *flags in rules:
            sides = truth > 0.5, truth <= 0.5, np.isnan(truth) & ~quiet, np.isnan(truth) & quiet
            right, wrong, unknown, unlabelled = (
                Flags.count(flags[0], flags[1], rows & side) for side in sides
            )
            room = _FLOOD * int((rows & quiet).sum())
            lines.append(Line(group, name, right, wrong, unknown, unlabelled, room))
    tests = [(line, name, test) for line in lines for name, test in line.tests().items()]
    failures = paired.beyond_noise([evidence for *_, evidence in tests])
    for (line, name, evidence), failed in zip(tests, failures, strict=True):
        if failed:
            line.worse[name] = evidence.p
    return Comparison(old, new, lines)


def _thresholds(
    current: Moderator, candidate: Moderator, label: str
) -> Iterator[tuple[tuple[float, float], str | None]]:
    """Each threshold that the policy has for the label, for each bundle, and its community."""
    for community in (*current.policy.communities, None):
        rules = current.policy.rules(community)
        if label not in rules.review:
            before, after = (m.manifest.thresholds[label] for m in (current, candidate))
            if after != "off":
                yield (after if before == "off" else before, after), community
        for threshold in (rules.review.get(label), rules.remove.get(label)):
            if isinstance(threshold, float):
                yield (threshold, threshold), community
