"""How good a model's probabilities are: the figures of the study, the model card and `evaluate`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics

MEASURES = {
    "accuracy": "Accuracy",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    "precision_positive": "Precision, positive class",
    "recall_positive": "Recall, positive class",
    "f1_positive": "F1, positive class",
    "precision_negative": "Precision, negative class",
    "recall_negative": "Recall, negative class",
    "f1_negative": "F1, negative class",
}
"""The keys that `measure` returns, in order, with their titles."""


def measure(
    targets: ArrayLike,
    probabilities: ArrayLike,
    threshold: float = 0.5,
    weights: ArrayLike | None = None,
) -> dict[str, float]:
    """The `MEASURES` of one label, from 0 to 1. One that the rows leave undefined is NaN.

    A target above 0.5 is positive, and rows whose target is NaN are left out. A comment counts as
    flagged from `threshold` upwards. PR-AUC is average precision.
    """
    known = ~np.isnan(np.asarray(targets, np.float64))
    truth = np.asarray(targets)[known] > 0.5
    scores = np.asarray(probabilities)[known]
    counts = np.ones(len(truth)) if weights is None else np.asarray(weights, np.float64)[known]
    flagged = scores >= threshold
    ranked = truth.any() and not truth.all()
    found = {"accuracy": _share(counts @ (flagged == truth), counts.sum())}
    for name, area in (
        ("roc_auc", metrics.roc_auc_score),
        ("pr_auc", metrics.average_precision_score),
    ):
        found[name] = float(area(truth, scores, sample_weight=counts)) if ranked else np.nan
    for name, real, said in [("positive", truth, flagged), ("negative", ~truth, ~flagged)]:
        hits = counts @ (real & said)
        found[f"precision_{name}"] = _share(hits, counts @ said)
        found[f"recall_{name}"] = _share(hits, counts @ real)
        found[f"f1_{name}"] = _share(2 * hits, counts @ real + counts @ said)
    return found


def _share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else np.nan
