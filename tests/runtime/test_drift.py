import json
from pathlib import Path

import numpy as np
import pytest

from hushwire.bundle.bundle import read_manifest
from hushwire.runtime.drift import Drift
from tests.bundles import variant
from tests.stream.rig import ABUSE


def test_the_index_is_the_population_stability_index_and_forgets_old_traffic():
    drift, on = Drift(["toxic"], {"toxic": (0.9, 0.1)}), ["toxic"]
    drift.observe(np.repeat(np.float32([[0], [1]]), 400, axis=0))
    assert drift.index(on) is None
    drift.observe(np.repeat(np.float32([[0], [1]]), 400, axis=0))
    assert drift.index(on) == pytest.approx(0.4 * np.log(0.9 / 0.5) + 0.4 * np.log(0.5 / 0.1))
    for _ in range(50):
        drift.observe(np.repeat(np.float32([[0.2], [0.7]]), [900, 100], axis=0))
    assert drift.index(on) < 0.001


def test_drift_follows_the_labels_that_are_on_or_else_those_with_a_reference(site, tmp_path):
    calm = [1.0] + [0.0] * 9
    site.point(variant(tmp_path / "two", reference={"fast": {"threat": calm, "toxic": calm}}))
    live = site.start()
    live.judge(["this is fucking great"] * 1500)
    for toxic, threat, drifted in [
        (0.5, 0.5, True),
        ('"off"', 0.5, False),
        ('"off"', '"off"', True),
    ]:
        site.write(f"[policy.review]\ntoxic = {toxic}\nthreat = {threat}")
        live.refresh()
        assert (site.value("score_drift") > 1) == drifted


def test_the_reference_of_format_2_is_that_of_its_first_label():
    folder = Path(__file__).parents[1] / "bundle" / "format_2"
    stored = json.loads((folder / "manifest.json").read_bytes())
    first, reference = stored["labels"][0], read_manifest(folder).reference
    assert reference == {name: {first: tuple(s)} for name, s in stored["reference"].items()}


def test_drift_shows_as_a_metric_and_starts_anew_with_each_model(site, bundles):
    live = site.start()
    live.judge([ABUSE] * 1500)
    live.refresh()
    assert site.value("score_drift") > 1
    site.point(bundles["new"])
    live.refresh()
    assert site.value("score_drift") is None
