"""Proposes an ensemble from out-of-fold probabilities, and writes it as a recipe."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w

from hushwire.arrays import Bools, Floats, Indices
from hushwire_export.quality.measures import measure
from hushwire_trainer.data.corpora import corpus_files
from hushwire_trainer.members.paper.grid import Model
from hushwire_trainer.study.folds import deal
from hushwire_trainer.study.plan import Request

MOST_PICKS = 10
LEAST_GAIN = 0.002
"""A further member costs the worker time, so it must take this share off the loss."""


@dataclass(frozen=True)
class Proposal:
    weights: dict[str, float]
    best_single: str
    rows: int
    """How many rows gave the figures. None of them had a say in the choice."""
    figures: dict[str, float]
    single_figures: dict[str, float]


def propose(
    probabilities: Mapping[str, Floats], positive: Bools, groups: Indices, seed: int
) -> Proposal:
    """Choose a weighted mean on one half of the rows, and measure it on the other."""
    choosing = deal(groups, positive, 2, seed) == 0
    picks = _pick({name: p[choosing] for name, p in probabilities.items()}, positive[choosing])
    blend = np.mean([probabilities[name][~choosing] for name in picks], axis=0)
    return Proposal(
        weights={name: count / len(picks) for name, count in Counter(picks).most_common()},
        best_single=picks[0],
        rows=len(blend),
        figures=measure(positive[~choosing], blend),
        single_figures=measure(positive[~choosing], probabilities[picks[0]][~choosing]),
    )


def _pick(probabilities: Mapping[str, Floats], positive: Bools) -> list[str]:
    """Add whichever model most lowers the log-loss. One that is picked twice weighs double."""
    picks: list[str] = []
    total, lowest = np.zeros(len(positive)), np.inf
    while len(picks) < MOST_PICKS:
        loss, name = min(
            (_log_loss((total + scores) / (len(picks) + 1), positive), name)
            for name, scores in probabilities.items()
        )
        if loss >= lowest * (1 - LEAST_GAIN):
            break
        picks.append(name)
        total, lowest = total + probabilities[name], loss
    return picks


def _log_loss(scores: np.ndarray, positive: Bools) -> float:
    return float(-np.log(np.maximum(np.where(positive, scores, 1 - scores), 1e-7)).mean())


def write_recipe(proposal: Proposal, request: Request, path: Path) -> None:
    corpus = {
        "paths": [str(file.absolute()) for file in corpus_files(request.paths)],
        **request.options.model_dump(exclude_none=True),
        **({"where": dict(request.where)} if request.where else {}),
    }
    used = {Model.named(name).inputs for name in proposal.weights}
    weights = {name: round(weight, 4) for name, weight in proposal.weights.items()}
    recipe = {
        "name": "study-best",
        "labels": [request.label],
        "seed": request.seed,
        "default_preset": "best",
        "corpora": [corpus],
        "vectors": {k: str(file.absolute()) for k, file in request.vectors.items() if k in used},
        "members": {name: {"model": name} for name in weights},
        "presets": {"best": {"members": weights, "combine": "mean"}},
    }
    heading = (
        f"# Proposed by `hushwire compare`. On {proposal.rows:,} comments that did not choose it:\n"
        f"# {quote(proposal.figures)}.\n"
    )
    path.write_text(heading + tomli_w.dumps(recipe), encoding="utf-8")


def quote(figures: Mapping[str, float]) -> str:
    return "accuracy {accuracy:.2%}, ROC-AUC {roc_auc:.4f}, PR-AUC {pr_auc:.4f}".format(**figures)
