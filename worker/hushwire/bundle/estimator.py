"""A scikit-learn or XGBoost model as a member. It knows one label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from hushwire.arrays import Floats
from hushwire.bundle.allow_list import load_estimator
from hushwire.bundle.features import Features
from hushwire.bundle.parts import Part, Shelf
from hushwire.text.batch import Batch

Predict = Callable[[sparse.csr_matrix], Any]


@dataclass(frozen=True)
class Estimator:
    features: Features
    predict: Predict

    def margins(self, batch: Batch) -> Floats:
        if not len(batch):
            return np.empty((0, 1), np.float32)
        return np.array(self.predict(batch.shared(self.features.matrix)), np.float32)[:, None]


def load(part: Part, shelf: Shelf) -> Estimator:
    model = load_estimator(shelf.path(part, "model"))
    return Estimator(shelf.get(part.uses["features"]), _predictor(model, shelf.threads))


def _predictor(model: Any, threads: int) -> Predict:
    """The model's arithmetic alone: its library's checks would cost more than a small batch."""
    if hasattr(model, "get_booster"):
        booster = model.get_booster()
        booster.set_param({"nthread": threads, "device": "cpu"})
        return partial(booster.inplace_predict, predict_type="margin", validate_features=False)
    if hasattr(model, "feature_log_prob_"):
        weights = np.diff(model.feature_log_prob_, axis=0)[0]
        bias = np.diff(model.class_log_prior_)[0]
    else:
        weights, bias = model.coef_[0], model.intercept_[0]
    weights = weights.astype(np.float64)
    return lambda matrix: matrix @ weights + bias
