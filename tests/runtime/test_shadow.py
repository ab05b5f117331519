import threading

import pytest

from hushwire import Moderator
from hushwire.scoring.verdicts import ALLOW, REVIEW
from tests.stream.rig import ABUSE, KIND, eventually

GAP = ("hushwire_shadow_score_gap", ("toxic",))
QUICK = "[live]\npoll_seconds = 0.02\n"


def shadowing(bundle, share=1):
    return f"{QUICK}shadow_bundle = '{bundle}'\nshadow_share = {share}"


def test_disagreement_shows_in_metrics_and_changes_no_verdict(site, bundles):
    site.write(shadowing(bundles["harsh"]))
    with site.start() as live:
        eventually(lambda: site.value("shadow_info", "test@harsh"))
        verdicts = live.judge([KIND, KIND, ABUSE])
        gaps = eventually(lambda: list(site.metrics.snapshot().get(GAP, [])))
    assert (verdicts.model, verdicts.actions.tolist()) == ("test@old", [ALLOW, ALLOW, REVIEW])
    assert site.value("shadow_comments_total", "allow", "review") == 2
    assert site.value("shadow_comments_total", "review", "review") == 1
    assert gaps[-1] == pytest.approx((1 - verdicts.scores["toxic"]).sum(), abs=1e-3)


def test_it_starts_samples_and_stops_from_the_settings_file(site, bundles):
    site.write(QUICK)
    with site.start() as live:
        site.write(shadowing(bundles["new"], 0.1))
        eventually(lambda: site.value("shadow_info", "test@new"))
        live.judge([KIND] * 10_000)
        assert (
            750 < eventually(lambda: site.value("shadow_comments_total", "allow", "allow")) < 1250
        )
        site.write(QUICK)
        eventually(lambda: not site.value("shadow_info", "test@new"))


def test_a_candidate_that_hangs_and_then_fails_holds_up_no_verdict(site, bundles, monkeypatch):
    site.write(shadowing(bundles["new"]))
    hanging, release, real = threading.Event(), threading.Event(), Moderator.judge

    def judge(self, *arguments):
        if self.model == "test@new":
            hanging.set()
            release.wait(60)
            raise RuntimeError
        return real(self, *arguments)

    with site.start() as live:
        eventually(lambda: site.value("shadow_info", "test@new"))
        monkeypatch.setattr(Moderator, "judge", judge)
        live.judge([KIND])
        assert hanging.wait(30)
        for _ in range(5):
            assert live.judge([ABUSE] * 2000).flagged.all()
        assert site.value("shadow_dropped_comments_total") == 10_000 - 4096
        release.set()
        eventually(lambda: site.value("shadow_dropped_comments_total") == 10_001)


def test_a_candidate_that_does_not_load_stops_nothing(site, tmp_path):
    site.write(shadowing(tmp_path / "nowhere"))
    with site.start() as live:
        eventually(lambda: site.value("reload_failing", "shadow"))
        assert live.judge([ABUSE]).flagged[0]
