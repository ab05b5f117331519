import json

import numpy as np
import pytest

from hushwire import HushwireError, Policy
from hushwire.runtime.model import LiveModel
from hushwire.scoring.moderator import MAX_TEXT_BYTES
from hushwire.settings import Settings
from hushwire.telemetry.metrics import Metrics

RUDE = "you stupid idiot"


@pytest.mark.parametrize("padding", [" ", "é", "😀"])
def test_the_limit_is_a_mebibyte_of_utf8(moderator, padding):
    fits = RUDE + padding * ((MAX_TEXT_BYTES - len(RUDE)) // len(padding.encode()))
    within, over, usual = moderator.check_all([fits, fits + ".", RUDE])
    assert within.scores and usual.reason.startswith("bullying")
    assert (over.action, over.reason, over.scores, over.spans) == ("review", "unscored", {}, [])
    with pytest.raises(HushwireError, match="comment 1 is over the limit of 1 MiB"):
        moderator.score([fits, fits + "."])


def test_no_policy_removes_or_allows_what_was_not_scored(moderator):
    for policy in (Policy(remove={"toxic": 1e-9}), Policy(review={"toxic": "off"})):
        verdict = moderator.with_policy(policy).check("a" * (MAX_TEXT_BYTES + 1))
        assert (verdict.action, verdict.priority, verdict.labels) == ("review", 0.5, [])


def test_an_unscored_comment_is_counted_but_stays_out_of_the_scores_metrics(moderator):
    metrics = Metrics()
    live = LiveModel(Settings(), metrics, moderator=moderator)
    verdicts = live.judge([RUDE, "a" * (MAX_TEXT_BYTES + 1)])
    metrics.judged(verdicts)
    json.dumps(verdicts.records(np.arange(2)), allow_nan=False)
    seen = metrics.snapshot()
    assert seen["hushwire_comments_total", ("review",)] == 2
    assert seen["hushwire_score", ("toxic",)][-2:] == pytest.approx([1, 1], abs=0.05)
