import numpy as np
import pytest

from hushwire import HushwireError
from hushwire.scoring.cascade import Cascade
from hushwire.scoring.ensemble import Ensemble
from hushwire.text.batch import Batch

SCORES = {
    "cheap": {"low": 0.01, "mid": 0.4, "odd": 0.6, "high": 0.99},
    "middling": {"low": 0.1, "mid": 0.1, "odd": 0.5, "high": 0.7},
    "dear": {"low": 0.2, "mid": 0.2, "odd": 0.9, "high": 0.4},
}


def run(texts, **ensemble):
    asked = {}

    def scorer(name):
        def score(batch):
            assert asked.setdefault(name, batch.texts) is batch.texts, "scored twice"
            return np.array([[SCORES[name][text]] for text in batch.texts], np.float32)

        return score

    cascade = Cascade(Ensemble.model_validate(ensemble), ["toxic"], {n: scorer(n) for n in SCORES})
    work = cascade.new_work()
    return cascade.scores(Batch(texts), work)[:, 0].tolist(), asked, work.settled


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
