"""How good a model's probabilities are: the figures of the study, the model card and `evaluate`."""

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
    targets: ArrayLike, probabilities: ArrayLike, threshold: float = 0.5
) -> dict[str, float]:
    """The `MEASURES` of one label, from 0 to 1. One that the rows leave undefined is NaN.

    A target above 0.5 is positive, and rows whose target is NaN are left out. A comment counts as
    flagged from `threshold` upwards. PR-AUC is average precision.
    """
    known = ~np.isnan(np.asarray(targets, np.float64))
    truth = np.asarray(targets)[known] > 0.5
    scores = np.asarray(probabilities)[known]
    flagged = scores >= threshold
    ranked = truth.any() and not truth.all()
    found = {
        "accuracy": _share(np.sum(flagged == truth), len(truth)),
        "roc_auc": float(metrics.roc_auc_score(truth, scores)) if ranked else np.nan,
        "pr_auc": float(metrics.average_precision_score(truth, scores)) if ranked else np.nan,
    }
    for name, real, said in [("positive", truth, flagged), ("negative", ~truth, ~flagged)]:
        hits = np.sum(real & said)
        found[f"precision_{name}"] = _share(hits, said.sum())
        found[f"recall_{name}"] = _share(hits, real.sum())
        found[f"f1_{name}"] = _share(2 * hits, real.sum() + said.sum())
    return found


def _share(part: float | np.integer, whole: float | np.integer) -> float:
    return float(part / whole) if whole else np.nan
