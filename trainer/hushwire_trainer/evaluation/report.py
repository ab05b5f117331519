"""Measures a finished bundle on a user's labelled comments."""

from collections.abc import Iterator

import numpy as np

from hushwire import Moderator
from hushwire.arrays import Floats
from hushwire.errors import HushwireError
from hushwire.scoring.verdicts import Scores
from hushwire_export.quality.measures import measure
from hushwire_export.quality.tables import abusive_and_clean, group_table, label_table
from hushwire_trainer.data.examples import Examples, weights_for_rate
from hushwire_trainer.evaluation.thresholds import for_budget, for_precision


def evaluate(
    moderator: Moderator,
    examples: Examples,
    abuse_rate: float | None = None,
    precision: float | None = None,
    review_budget: float | None = None,
) -> Iterator[str]:
    """The report's paragraphs. With `abuse_rate`, rows are weighted to that rate of abuse."""
    main, targets, weights = examples.labels[0], examples.targets, examples.weights
    positive, _ = abusive_and_clean(targets)
    if abuse_rate is not None:
        if positive.all() or not positive.any():
            raise HushwireError(f'--abuse-rate needs rows that are "{main}" and rows that are not.')
        weights = weights_for_rate(positive, abuse_rate)
    verdicts = moderator.judge(examples.texts)
    set_by_policy = moderator.manifest.thresholds | moderator.policy.review
    thresholds = {k: 1.0 if value == "off" else value for k, value in set_by_policy.items()}

    rate, flagged = (np.average(rows, weights=weights) for rows in (positive, verdicts.flagged))
    yield (
        f"{moderator.model}, {moderator.preset or 'own ensemble'}, on {len(weights):,} comments: "
        f"{rate:.1%} are abusive{' as weighted' * (abuse_rate is not None)} and {flagged:.1%} are "
        "flagged."
    )
    yield label_table(verdicts, targets, weights, thresholds)
    yield group_table(verdicts, examples.texts, targets)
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
        yield _as_policy(title, found, verdicts.scores, targets, weights)
    if review_budget is not None:
        current = np.array([thresholds[label] for label in examples.labels], np.float32)
        moved = for_budget(verdicts.scores.matrix, current, weights, review_budget)
        title = f"Thresholds that send at most {review_budget:.2%} of comments to review."
        found = dict(zip(examples.labels, moved.tolist(), strict=True))
        yield _as_policy(title, found, verdicts.scores, targets, weights)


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
