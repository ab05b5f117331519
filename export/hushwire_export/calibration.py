"""Fits the map from a member's margins to probabilities."""

import numpy as np

from hushwire.arrays import Floats
from hushwire.members.calibration import Calibration, soften
from hushwire_export.regression import fit_soft


def fit_calibration(margins: Floats, targets: Floats, weights: Floats) -> Calibration:
    """Each array has a column per label. Rows of weight 0 or target NaN are left out."""
    fits = []
    for column, labels, counts in zip(margins.T, targets.T, weights.T, strict=True):
        rows = (counts > 0) & ~np.isnan(labels)
        fits.append(_fit(column[rows], labels[rows], counts[rows]))
    knees, slopes, intercepts = zip(*fits, strict=True)
    return Calibration(knees=knees, slopes=slopes, intercepts=intercepts)


def _fit(margins: Floats, targets: Floats, weights: Floats) -> tuple[float, float, float]:
    positives, negatives = targets.sum(), (1 - targets).sum()
    if min(positives, negatives) < 1:
        return 10.0, 1.0, 0.0  # Nothing to fit on: take the margins for log-odds.
    knee = max(float(np.median(np.abs(margins))), 1e-3)
    # Platt's prior. It keeps a few rows that separate perfectly from giving only 0 and 1.
    smoothed = targets * (positives + 1) / (positives + 2) + (1 - targets) / (negatives + 2)
    inputs = soften(margins, np.array(knee)).astype(np.float64)[:, None] / knee
    regression = fit_soft(inputs, smoothed, weights, 1e4)
    return knee, float(regression.coef_[0, 0] / knee), float(regression.intercept_[0])
