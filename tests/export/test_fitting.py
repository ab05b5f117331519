import numpy as np
from scipy.special import expit, logit

from hushwire.members.calibration import Calibrator
from hushwire_export.bands import fit_bands
from hushwire_export.calibration import fit_calibration
from hushwire_export.quality.tables import calibration_error
from hushwire_export.run import HeldOut, Preset
from hushwire_trainer.data.examples import weights_for_rate

RANDOM = np.random.default_rng(0)


def test_margins_from_an_enriched_corpus_are_calibrated_to_the_natural_rate():
    def sample(rate):
        positive = RANDOM.random(20_000) < rate
        return positive, (RANDOM.normal(size=(20_000, 1)) + 2 * positive[:, None]) * 0.3

    positive, margins = sample(0.5)
    calibration = fit_calibration(
        margins, positive[:, None] * 1.0, weights_for_rate(positive, 0.05)[:, None]
    )
    positive, margins = sample(0.05)
    everyone = np.ones(len(positive))
    assert calibration_error(positive * 1.0, expit(margins[:, 0]), everyone) > 0.3
    assert (
        calibration_error(positive * 1.0, Calibrator(calibration)(margins)[:, 0], everyone) < 0.01
    )


def test_a_label_that_natural_rows_seldom_know_is_calibrated_on_all_rows():
    targets = np.float32([[1, 1], [0, np.nan], [0, np.nan], [1, 0]])
    held_out = HeldOut([""] * 4, targets, np.float32([0.5, 2, 2, 0]), [""] * 4)
    assert held_out.label_weights().T.tolist() == [[0.5, 2, 2, 0], [1, 1, 1, 1]]


def test_bands_keep_the_stated_recall_of_a_rare_label_too():
    def sample():
        truth = RANDOM.normal(size=(100_000, 2)) * 2 - [3, 5]
        return {"dear": expit(truth), "cheap": expit(truth + RANDOM.normal(size=truth.shape))}

    preset = Preset(members=["dear"], cascade=[{"members": ["cheap"]}], recall_loss=0.05)
    (stage,) = fit_bands(preset, sample(), ["common", "rare"], [0.5, 0.5]).cascade
    fresh = sample()
    low, high = np.array([(band.low, band.high) for band in stage.bands.values()]).T
    doubtful = ((fresh["cheap"] >= low) & (fresh["cheap"] <= high)).any(axis=1)
    flagged = np.where(doubtful[:, None], fresh["dear"], fresh["cheap"]) >= 0.5
    wanted = fresh["dear"] >= 0.5
    assert ((flagged & wanted).sum(axis=0) / wanted.sum(axis=0) > 0.93).all()
    assert doubtful.mean() < 0.25


def test_a_rougher_first_stage_gets_a_wider_margin():
    truth, noise = RANDOM.normal(size=(2, 50_000, 1))
    preset = Preset(members=["dear"], cascade=[{"members": ["cheap"]}])
    margins = []
    for roughness in (1, 3):
        scores = {"dear": expit(3 * truth), "cheap": expit(3 * truth + roughness * noise)}
        margins.append(fit_bands(preset, scores, ["toxic"], [0.5]).cascade[0].bands["toxic"].margin)
        flags = scores["cheap"][scores["dear"] >= 0.7]
        assert (flags >= expit(logit(0.7) - margins[-1])).mean() > 0.98
    assert margins[0] < 2 < 4 < margins[1]


def test_a_label_that_is_off_has_a_band_only_if_the_preset_gives_one():
    scores = dict.fromkeys(["dear", "cheap"], RANDOM.random((500, 3)))
    stage = {"members": ["cheap"], "bands": {"toxic": {"low": 0.3}}}
    preset = Preset(members=["dear"], cascade=[stage])
    (fitted,) = fit_bands(
        preset, scores, ["toxic", "obscene", "threat"], ["off", "off", 0.5]
    ).cascade
    assert list(fitted.bands) == ["toxic", "threat"] and fitted.bands["toxic"].low == 0.3
