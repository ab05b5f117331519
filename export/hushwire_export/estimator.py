"""scikit-learn and XGBoost members, which go into a bundle as joblib files."""

from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from hushwire.members.allow_list import load_estimator
from hushwire.members.estimator import Estimator
from hushwire.members.member import Member
from hushwire.parts import Part, PartStore


def convert(part: Part, store: PartStore, folder: Path) -> Part:
    """Write the member into `folder`, by way of the allow-list that a worker will apply."""
    joblib.dump(load_estimator(store.path(part, "model")), folder / part.files["model"])
    return part


def original(part: Part, store: PartStore) -> Member:
    """The trained model as its own library runs it, for checking the served one."""
    model = load_estimator(store.path(part, "model"))
    return Estimator(store.get(part.uses["features"]), partial(_margins, model))


def _margins(model: Any, matrix: sparse.csr_matrix) -> Any:
    if hasattr(model, "get_booster"):
        return model.predict(matrix, output_margin=True)
    # In single precision, the sums over a long comment are off by more than the check allows.
    matrix = matrix.astype(np.float64)
    if hasattr(model, "decision_function"):
        return model.decision_function(matrix)
    negative, positive = model.predict_joint_log_proba(matrix).T
    return positive - negative
