"""What a Moderator answers: arrays for a batch, and objects for the comments that need them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hushwire.arrays import Bools, Bytes, Floats, Indices
from hushwire.errors import HushwireError
from hushwire.policy.gravity import MIDDLING
from hushwire.policy.rules import ACTIONS, ALLOW, REMOVE, REVIEW, Action
from hushwire.policy.spans import Span
from hushwire.scoring.cascade import WorkDone

if TYPE_CHECKING:
    from pandas import DataFrame

UNSCORED = "unscored"
"""The reason of a comment that goes to review because the model never saw it."""

__all__ = ["ACTIONS", "ALLOW", "REMOVE", "REVIEW", "Scores", "Span", "Verdict", "Verdicts"]


class Scores(Mapping[str, Floats]):
    """Probabilities by label, each an array in the order of the comments."""

    def __init__(self, labels: Sequence[str], matrix: Floats, index: object = None) -> None:
        self.labels = tuple(labels)
        self.matrix = matrix
        """A row per comment and a column per label."""
        self._index = index

    def __getitem__(self, label: str) -> Floats:
        if label not in self.labels:
            raise KeyError(f"{label!r} is no label of this model. It has: {', '.join(self.labels)}")
        return self.matrix[:, self.labels.index(label)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Scores({dict(self)})"

    def to_frame(self) -> "DataFrame":
        """A pandas DataFrame with a column per label. Scores of a Series keep its index."""
        try:
            from pandas import DataFrame
        except ModuleNotFoundError:
            raise HushwireError("to_frame needs pandas. Run: pip install pandas") from None
        return DataFrame(self.matrix, index=self._index, columns=list(self.labels))


@dataclass(slots=True)
class Verdict:
    action: Action
    priority: float
    """0 if allowed, else up to 1. Sorting by it, highest first, puts danger first."""
    reason: str | None
    """The gravest rule that fired, such as `threat >= 0.25`. For a removal, one that removes."""
    labels: list[str]
    """The labels that passed a threshold, or that a blocked phrase carries."""
    scores: dict[str, float]
    spans: list[Span]
    unreadable: bool

    @property
    def flagged(self) -> bool:
        return self.action != "allow"


Explanation = tuple[str, list[str], list[Span]]
"""The reason, labels and spans of a flagged comment."""


@dataclass(frozen=True)
class Verdicts:
    """The verdicts on a batch, as arrays with a row per comment."""

    scores: Scores
    actions: Bytes
    """Indices into ACTIONS."""
    priority: Floats
    crossed: Bools
    """A column per score: whether it passed a threshold."""
    labels: tuple[str, ...]
    """The model's labels, then those that only the policy's phrases give."""
    labelled: Bools
    """A column for each of `labels`: whether a threshold or a phrase gave it."""
    unlabelled: Bools
    """Whether a rule with no label fired, such as a plain blocked phrase."""
    unreadable: Bools
    model: str
    policy: str
    work: WorkDone
    explain: Callable[["Verdicts", Indices], list[Explanation]]

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def flagged(self) -> Bools:
        return np.asarray(self.actions != ALLOW)

    @property
    def scored(self) -> Bools:
        """The others have NaN for every score."""
        return np.asarray(~np.isnan(self.scores.matrix[:, 0]))

    def leaving_unscored(self, rows: Sequence[int]) -> "Verdicts":
        """Send these rows to review, whatever stood in for their text."""
        self.scores.matrix[rows], self.actions[rows] = np.nan, REVIEW
        self.priority[rows], self.unlabelled[rows] = MIDDLING, True
        self.crossed[rows] = self.labelled[rows] = self.unreadable[rows] = False

        def explain(verdicts: Verdicts, asked: Indices) -> list[Explanation]:
            pairs = zip(self.explain(verdicts, asked), self.scored[asked].tolist(), strict=True)
            return [usual if scored else (UNSCORED, [], []) for usual, scored in pairs]

        return replace(self, explain=explain)

    def select(self, rows: Indices, decimals: int | None = None) -> list[Verdict]:
        """These rows as objects. Reasons and spans are worked out only now."""
        actions = self.actions[rows]
        flagged = rows[actions != ALLOW]
        explanations = iter(self.explain(self, flagged) if len(flagged) else ())
        scores = self.scores.matrix[rows].astype(np.float64)
        names = self.scores.labels
        verdicts = []
        for action, priority, row, unreadable in zip(
            actions.tolist(),
            self.priority[rows].astype(np.float64).round(6).tolist(),
            (scores if decimals is None else scores.round(decimals)).tolist(),
            self.unreadable[rows].tolist(),
            strict=True,
        ):
            reason, labels, spans = next(explanations) if action else (None, [], [])
            by_label = dict(zip(names, row))  # noqa: B905 (the check would cost a fifth of this loop)
            if reason == UNSCORED:
                by_label = {}
            verdicts.append(
                Verdict(ACTIONS[action], priority, reason, labels, by_label, spans, unreadable)
            )
        return verdicts

    def records(self, rows: Indices) -> list[dict[str, Any]]:
        """These rows as JSON objects."""
        return [
            {
                "action": verdict.action,
                "priority": verdict.priority,
                "reason": verdict.reason,
                "labels": verdict.labels,
                "scores": verdict.scores,
                "spans": [{"start": start, "end": end} for start, end in verdict.spans],
                "unreadable": verdict.unreadable,
            }
            for verdict in self.select(np.asarray(rows, np.int64), decimals=6)
        ]
