"""Measures a finished bundle on a user's labelled comments."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from hushwire import Moderator
from hushwire.arrays import Bools, Floats
from hushwire.errors import HushwireError
from hushwire.policy.flagging import labels_on
from hushwire.policy.gravity import DISTRESS
from hushwire.scoring.verdicts import Scores
from hushwire_export.quality.measures import measure
from hushwire_export.quality.tables import group_table, label_table
from hushwire_export.quality.truth import any_holds, columns
from hushwire_trainer.data.examples import Examples, weights_for_rate
from hushwire_trainer.evaluation.answers import broadest, with_answers
from hushwire_trainer.evaluation.thresholds import for_budget, for_precision


def evaluate(
    moderator: Moderator,
    examples: Examples,
    abuse_rate: float | None = None,
    precision: float | None = None,
    review_budget: float | None = None,
    answers: Floats | None = None,
) -> Iterator[str]:
    """The report's paragraphs. With `abuse_rate`, rows are weighted to that rate of abuse.

    `answers` has a plain yes or no for each comment, or NaN.
    """
    labels, targets, weights = examples.labels, examples.targets, examples.weights
    on = labels_on(moderator.manifest.thresholds, moderator.policy)
    known = targets if answers is None else with_answers(targets, answers, labels, on)
    # A label that answers can only rule out has no positives to be measured on.
    targets = np.where([label == broadest(labels, on) for label in labels], known, targets)
    positive = _abusive(known, labels, on)
    if abuse_rate is not None:
        if positive.all() or not positive.any():
            raise HushwireError("--abuse-rate needs rows that are abusive and rows that are not.")
        weights = weights_for_rate(positive, abuse_rate)
    verdicts = moderator.judge(examples.texts)

    rate, flagged = (np.average(rows, weights=weights) for rows in (positive, verdicts.flagged))
    yield (
        f"{moderator.model}, {moderator.preset or 'own ensemble'}, on {len(weights):,} comments: "
        f"{rate:.1%} are abusive{' as weighted' * (abuse_rate is not None)} and {flagged:.1%} are "
        "flagged."
    )
    yield label_table(verdicts, targets, np.broadcast_to(weights[:, None], targets.shape), on)
    yield group_table(verdicts, examples.texts, known, on)
    if precision is None and review_budget is None:
        return
    # Around a threshold that an operator has set, it is the last stage that decides.
    verdicts = moderator.without_cascade().judge(examples.texts)
    if precision is not None:
        found = {
            label: for_precision(column, scores, weights, precision)
            for (label, scores), column in zip(verdicts.scores.items(), targets.T, strict=True)
            if not np.isnan(column).all()
        }
        title = f"Thresholds for a precision of {precision:g}. They suit [policy.remove] as well."
        title += f" Leave {DISTRESS} out there." * (DISTRESS in found)
        yield _as_policy(title, found, verdicts.scores, targets, weights)
    if review_budget is not None:
        review = moderator.manifest.thresholds | moderator.policy.review
        if not (movable := [label for label in labels if review[label] != "off"]):
            raise HushwireError("--review-budget has no threshold to move: every label is off.")
        current = np.array([review[label] for label in movable], np.float32)
        matrix = verdicts.scores.matrix[:, columns(labels, movable)]
        moved = for_budget(matrix, current, weights, review_budget)
        title = f"Thresholds that send at most {review_budget:.2%} of comments to review."
        found = dict(zip(movable, moved.tolist(), strict=True))
        lines = [_as_policy(title, found, verdicts.scores, targets, weights)]
        yield "\n".join(lines + [f'{label} = "off"' for label in labels if label not in movable])


def _abusive(targets: Floats, labels: Sequence[str], on: Collection[str]) -> Bools:
    """By the labels that are on, or by the others if the comments have none of those."""
    abuse = set(labels) - {DISTRESS}
    positive = any_holds(targets, labels, abuse.intersection(on))
    return positive if positive.any() else any_holds(targets, labels, abuse)


def _as_policy(
    title: str,
    thresholds: dict[str, float | None],
    scores: Scores,
    targets: Floats,
    weights: Floats,
) -> str:
    lines = [f"# {title}", "[policy.review]"]
    for label, threshold in thresholds.items():
        if threshold is None:
            lines.append(f'{label} = "off"  # no threshold reaches it on these comments')
            continue
        line = f"{label} = {np.float32(threshold)!s}"
        column = targets[:, scores.labels.index(label)]
        if (column > 0.5).any():
            found = measure(column, scores[label], threshold, weights)
            line += f"  # precision {found['precision_positive']:.3f}"
            line += f", recall {found['recall_positive']:.3f}"
        lines.append(line)
    return "\n".join(lines)
