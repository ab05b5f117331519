"""Logistic regression on soft labels."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression


def fit_soft(features: Any, targets: NDArray[Any], weights: NDArray[Any], c: float) -> Any:
    """A logistic regression on targets from 0 to 1, of which NaN are left out.

    scikit-learn takes only classes, so a row counts for both, weighted by its target. `c` is the
    inverse of the strength of regularisation.
    """
    sides = [np.flatnonzero(targets > 0), np.flatnonzero(targets < 1)]
    rows = np.concatenate(sides)
    positive = np.arange(len(rows)) < len(sides[0])
    shares = np.where(positive, targets[rows], 1 - targets[rows]) * weights[rows]
    regression = LogisticRegression(C=c, max_iter=150, tol=2e-6)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return regression.fit(features[rows], positive, shares)
