import numpy as np
import pytest

from hushwire import HushwireError
from hushwire.bundle.ensemble import Ensemble
from hushwire.scoring.cascade import Cascade
from hushwire.text.batch import Batch

SCORES = {
    "cheap": {"low": 0.01, "mid": 0.4, "odd": 0.6, "high": 0.99},
    "middling": {"low": 0.1, "mid": 0.1, "odd": 0.5, "high": 0.7},
    "dear": {"low": 0.2, "mid": 0.2, "odd": 0.9, "high": 0.4},
}


def run(texts, review=np.inf, remove=np.inf, **ensemble):
    asked = {}

    def scorer(name):
        def score(batch):
            assert asked.setdefault(name, batch.texts) is batch.texts, "scored twice"
            return np.array([[SCORES[name][text]] for text in batch.texts], np.float32)

        return score

    cascade = Cascade(Ensemble.model_validate(ensemble), ["toxic"], {n: scorer(n) for n in SCORES})
    cascade, work = (
        cascade.widened(np.float32([[review]]), np.float32([[remove]])),
        cascade.new_work(),
    )
    return cascade.scores(Batch(texts), None, work)[:, 0].tolist(), asked, work.settled


@pytest.mark.parametrize(("combine", "expected"), [("mean", 0.77), ("max", 0.99), ("vote", 0.75)])
def test_members_are_combined_by_weight(combine, expected):
    scores, _, _ = run(["high"], members={"cheap": 2, "middling": 1, "dear": 1}, combine=combine)
    assert scores == pytest.approx([expected])


def test_only_doubtful_comments_go_on_and_no_member_runs_twice():
    stages = [
        {"members": ["cheap"], "bands": {"toxic": {"low": 0.2, "high": 0.8}}},
        {"members": ["middling"], "bands": {"toxic": {"low": 0.3}}},
    ]
    scores, asked, settled = run(list(SCORES["cheap"]), cascade=stages, members=["cheap", "dear"])
    assert scores == pytest.approx([0.01, 0.1, 0.75, 0.99])
    assert (asked["middling"], asked["dear"], settled) == (["mid", "odd"], ["odd"], [2, 1, 1])


@pytest.mark.parametrize("bands", [{}, {"rude": {"low": 0.1}}])
def test_a_stage_needs_bands_for_real_labels(bands):
    with pytest.raises(HushwireError, match="stage 1 of the cascade needs bands"):
        run(["low"], cascade=[{"members": ["cheap"], "bands": bands}], members=["dear"])


@pytest.mark.parametrize(
    ("thresholds", "doubtful"),
    [
        ({}, ["mid"]),
        ({"review": 0.02}, ["low", "mid"]),
        ({"review": 0.5}, ["mid", "odd"]),
        ({"review": 0.98}, ["mid", "odd", "high"]),
        ({"remove": 0.5}, ["mid", "odd", "high"]),
        ({"remove": 1}, ["mid", "odd", "high"]),
    ],
)
def test_an_operators_threshold_widens_the_band_and_never_narrows_it(thresholds, doubtful):
    stage = {"members": ["cheap"], "bands": {"toxic": {"low": 0.3, "high": 0.5, "margin": 1}}}
    _, asked, _ = run(list(SCORES["cheap"]), **thresholds, cascade=[stage], members=["dear"])
    assert asked["dear"] == doubtful
