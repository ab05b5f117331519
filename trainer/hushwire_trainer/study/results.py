"""From a study's saved trials to each model's figures, and to `results.csv`."""

import csv
import warnings
from dataclasses import dataclass
from math import isnan
from pathlib import Path

import numpy as np

from hushwire.arrays import Bools, Floats
from hushwire.members.calibration import Calibrator
from hushwire_export.calibration import fit_calibration
from hushwire_export.quality.measures import MEASURES, measure
from hushwire_trainer.members.paper.grid import Model
from hushwire_trainer.study.plan import Study
from hushwire_trainer.study.published import published_accuracy
from hushwire_trainer.study.trials import Trial


@dataclass(frozen=True)
class Result:
    model: Model
    probabilities: Floats
    """For every row, from the fold that neither trained nor calibrated on it."""
    means: dict[str, float]
    spreads: dict[str, float]
    """Standard deviations over folds."""
    training_seconds: float
    comments_per_second: float
    coverage: float
    published: float


def summarise(study: Study, model: Model) -> Result:
    trials = [Trial.load(study.trial_path(model, fold)) for fold in range(len(study.folds))]
    probabilities = np.empty(len(study.texts), np.float32)
    figures = []
    for fold, trial in zip(study.folds, trials, strict=True):
        probabilities[fold.test] = _calibrated(trial, study.positive[fold.calibration])
        figures.append([*measure(study.positive[fold.test], probabilities[fold.test]).values()])
    # A model that flags nothing has no precision, in some folds or in all.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        means, spreads = np.nanmean(figures, axis=0), np.nanstd(figures, axis=0, ddof=1)
    return Result(
        model=model,
        probabilities=probabilities,
        means=dict(zip(MEASURES, means.tolist(), strict=True)),
        spreads=dict(zip(MEASURES, spreads.tolist(), strict=True)),
        training_seconds=float(np.mean([trial.training_seconds for trial in trials])),
        comments_per_second=float(trials[0].comments_per_second),
        coverage=float(np.mean([trial.coverage for trial in trials])),
        published=published_accuracy(model, study.paper_corpus),
    )


def _calibrated(trial: Trial, positive: Bools) -> Floats:
    margins, targets = trial.calibration_margins[:, None], positive[:, None].astype(np.float32)
    calibration = fit_calibration(margins, targets, np.ones_like(targets))
    return Calibrator(calibration)(trial.test_margins[:, None])[:, 0]


def write_results(results: list[Result], label: str, path: Path) -> None:
    """A row per model. Classes go by name, and an undefined figure is left empty."""
    rows = []
    for result in results:
        figures: dict[str, float] = {}
        for key in MEASURES:
            column = key.replace("negative", "not_positive").replace("positive", label)
            figures |= {column: result.means[key], f"{column}_std": result.spreads[key]}
        figures |= {
            "training_seconds": result.training_seconds,
            "comments_per_second": result.comments_per_second,
            "vector_coverage": result.coverage,
            "paper_accuracy": result.published,
        }
        cells = {column: "" if isnan(x) else round(x, 5) for column, x in figures.items()}
        rows.append({"model": result.model.name, **cells})
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
