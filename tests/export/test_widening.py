import numpy as np
from scipy.special import expit

from hushwire.scoring.ensemble import Band, Ensemble
from hushwire_export.bands import widen_bands


def test_bands_only_widen_and_only_for_a_label_with_enough_flags():
    random = np.random.default_rng(0)
    truth = random.normal(size=(5000, 2)) * 2 - [2, 6]
    scores = {"dear": expit(truth), "cheap": expit(truth + random.normal(size=truth.shape))}
    band = Band(low=0.45, high=0.999)
    stage = {"members": ["cheap"], "bands": {"common": band, "rare": band}}
    ensemble = Ensemble(members=["dear"], cascade=[stage])
    (widened,) = widen_bands(ensemble, scores, ["common", "rare"], [0.5, 0.5]).cascade
    assert widened.bands["rare"] == band and widened.bands["common"].high == band.high
    flagged = scores["dear"][:, 0] >= 0.5
    assert 0.01 < (scores["cheap"][flagged, 0] < widened.bands["common"].low).mean() <= 0.02
