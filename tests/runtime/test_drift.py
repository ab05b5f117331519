import numpy as np
import pytest

from hushwire.runtime.drift import Drift
from tests.stream.rig import ABUSE


def test_the_index_is_the_population_stability_index_and_forgets_old_traffic():
    drift = Drift([0.9, 0.1])
    drift.observe(np.repeat(np.float32([0, 1]), 400))
    assert drift.index() is None
    drift.observe(np.repeat(np.float32([0, 1]), 400))
    assert drift.index() == pytest.approx(0.4 * np.log(0.9 / 0.5) + 0.4 * np.log(0.5 / 0.1))
    for _ in range(50):
        drift.observe(np.repeat(np.float32([0.2, 0.7]), [900, 100]))
    assert drift.index() < 0.001


def test_drift_shows_as_a_metric_and_starts_anew_with_each_model(site, bundles):
    live = site.start()
    live.judge([ABUSE] * 1500)
    live.refresh()
    assert site.value("score_drift") > 1
    site.point(bundles["new"])
    live.refresh()
    assert site.value("score_drift") is None
