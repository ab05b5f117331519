"""A scikit-learn or XGBoost model as a member. It knows one label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from hushwire.arrays import Floats
from hushwire.members.allow_list import load_estimator
from hushwire.members.features import Features
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch

Predict = Callable[[sparse.csr_matrix], Any]


@dataclass(frozen=True)
class Estimator:
    features: Features
    predict: Predict

    def margins(self, passages: Batch) -> Floats:
        if not len(passages):
            return np.empty((0, 1), np.float32)
        return np.array(self.predict(passages.shared(self.features.matrix)), np.float32)[:, None]


def load(part: Part, store: PartStore) -> Estimator:
    model = load_estimator(store.path(part, "model"))
    return Estimator(store.get(part.uses["features"]), _predictor(model, store.threads))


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
