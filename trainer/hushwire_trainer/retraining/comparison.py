"""Compares a candidate with the current bundle on a test set, at the operator's thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from hushwire import Moderator
from hushwire.arrays import Bools, Floats
from hushwire.scoring.verdicts import REMOVE, Verdicts
from hushwire_export.quality.tables import abusive_and_clean, rows_by_group
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.retraining import paired
from hushwire_trainer.retraining.paired import Evidence, Flags

EVERYONE = "all comments"

_UNEXPLAINED = 2
"""The factor by which flags may change on comments for which the test set lacks the label."""


@dataclass
class Line:
    """One rule, such as `toxic >= 0.5`, on the comments that mention one group."""

    group: str
    rule: str
    right: Flags
    wrong: Flags
    unknown: Flags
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
        elif unknown.current > _UNEXPLAINED * unknown.candidate:
            tests["unlabelled volume"] = paired.fewer(unknown)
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
    abusive, clean = abusive_and_clean(test.targets)
    overall = np.select([abusive, clean], [1.0, 0.0], np.nan).astype(np.float32)
    rules: list[tuple[str, Floats, Bools, Bools]] = [("flagged", overall, old.flagged, new.flagged)]
    removed = old.actions == REMOVE, new.actions == REMOVE
    if np.any(removed):
        rules.append(("removed", overall, *removed))
    for label in current.labels:
        # The other labels are kinds of the main one, so a clean comment has none of them.
        truth = np.where(clean, np.float32(0), test.targets[:, test.labels.index(label)])
        for (before, after), community in dict(_thresholds(current, candidate, label)).items():
            name = f"{label} >= {before:g}" + f" -> {after:g}" * (before != after)
            theirs, ours = (verdicts.scores[label] for verdicts in judged(community))
            rules.append((name, truth, theirs >= before, ours >= after))

    groups = {EVERYONE: np.ones(len(test.texts), np.bool_)} | rows_by_group(test.texts)
    lines = []
    for group, rows in groups.items():
        for name, truth, *flags in rules:
            sides = truth > 0.5, truth <= 0.5, np.isnan(truth)
            right, wrong, unknown = (Flags.count(flags[0], flags[1], rows & s) for s in sides)
            lines.append(Line(group, name, right, wrong, unknown))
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
            defaults = current.manifest.thresholds[label], candidate.manifest.thresholds[label]
            before, after = (np.inf if value == "off" else value for value in defaults)
            yield (before, after), community
        for threshold in (rules.review.get(label), rules.remove.get(label)):
            if isinstance(threshold, float):
                yield (threshold, threshold), community
