import numpy as np
from scipy.special import expit

from hushwire.bundle.calibration import Calibrator
from hushwire.scoring.cascade import in_doubt
from hushwire_export.bands import fit_bands
from hushwire_export.calibration import fit_calibration
from hushwire_export.measuring import calibration_error
from hushwire_export.run import Preset
from hushwire_trainer.thresholds import weights_for_rate

RANDOM = np.random.default_rng(0)


def test_margins_from_an_enriched_corpus_are_calibrated_to_the_natural_rate():
    def sample(rate):
        positive = RANDOM.random(20_000) < rate
        return positive, (RANDOM.normal(size=(20_000, 1)) + 2 * positive[:, None]) * 0.3

    positive, margins = sample(0.5)
    calibration = fit_calibration(
        margins, positive[:, None] * 1.0, weights_for_rate(positive, 0.05)
    )
    positive, margins = sample(0.05)
    everyone = np.ones(len(positive))
    assert calibration_error(positive * 1.0, expit(margins[:, 0]), everyone) > 0.3
    assert (
        calibration_error(positive * 1.0, Calibrator(calibration)(margins)[:, 0], everyone) < 0.01
    )


def test_bands_keep_the_stated_recall_of_a_rare_label_too():
    def sample():
        truth = RANDOM.normal(size=(100_000, 2)) * 2 - [3, 5]
        return {"dear": expit(truth), "cheap": expit(truth + RANDOM.normal(size=truth.shape))}

    preset = Preset(members=["dear"], cascade=[{"members": ["cheap"]}], recall_loss=0.05)
    (stage,) = fit_bands(preset, sample(), ["common", "rare"], [0.5, 0.5]).cascade
    fresh = sample()
    doubtful = in_doubt(stage, ["common", "rare"], fresh["cheap"])
    flagged = np.where(doubtful[:, None], fresh["dear"], fresh["cheap"]) >= 0.5
    wanted = fresh["dear"] >= 0.5
    assert ((flagged & wanted).sum(axis=0) / wanted.sum(axis=0) > 0.93).all()
    assert doubtful.mean() < 0.25
