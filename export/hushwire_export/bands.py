"""Fits the bands of a cascade: the scores at which a stage hands a passage on."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np
from scipy.special import logit

from hushwire.arrays import Bools, Floats
from hushwire.bundle.ensemble import MARGIN, Band, Ensemble, Stage
from hushwire.bundle.manifest import Threshold
from hushwire.scoring.cascade import combine
from hushwire_export.quality.truth import any_holds
from hushwire_export.run import HeldOut, Preset

_BURIED = 400
_PADDING = 300
_THRESHOLDS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99)
_FEWEST_FLAGS = 100


def buried_abuse(held_out: HeldOut, labels: Sequence[str], on: Collection[str]) -> list[str]:
    """Rows that should be flagged, amid clean words. Bands fitted on these withstand padding."""
    clean = (held_out.natural_weights > 0) & ~any_holds(held_out.targets, labels, labels)
    words = " ".join(compress(held_out.texts, clean)).split()
    random = np.random.default_rng(0)
    # At random, as the rows are in the order of their corpora, which know different labels.
    rows = random.permutation(np.flatnonzero(any_holds(held_out.targets, labels, on)))[:_BURIED]
    places = random.integers(max(len(words) - _PADDING, 1), size=len(rows))
    return [
        " ".join([*words[at : at + _PADDING], held_out.texts[row]])
        for row, at in zip(rows, places, strict=True)
    ]


def fit_bands(
    preset: Preset,
    scores: Mapping[str, Floats],
    labels: Sequence[str],
    thresholds: Sequence[Threshold],
) -> Ensemble:
    """Over all stages, each label loses at most `recall_loss` of the flags of the full blend.

    It gains at most as many that the full blend would not give. A label that is off has no
    flags to lose, so it gets a band only if the preset gives one.
    """
    final = combine(preset, scores)
    stages = []
    for stage, loss in zip(preset.cascade, _losses(preset), strict=True):
        early, bands = combine(stage, scores), {}
        # What one label's band hands on is safe for the labels after it.
        settled = np.ones(len(final), np.bool_)
        for column, (label, threshold) in enumerate(zip(labels, thresholds, strict=True)):
            if (band := stage.bands.get(label)) is None:
                if threshold == "off":
                    continue
                flagged = final[:, column] >= threshold
                mistakes = loss * flagged.sum()
                band = _band(early[settled, column], flagged[settled], threshold, mistakes)
                if stage is not preset.cascade[-1]:
                    band = Band(low=band.low)  # Flags are few, so a second opinion is cheap.
            if "margin" not in band.model_fields_set:
                margin = _margin(early[:, column], final[:, column], loss)
                band = band.model_copy(update={"margin": margin})
            bands[label] = band
            settled &= (early[:, column] < band.low) | (early[:, column] > band.high)
        stages.append(Stage(members=stage.members, combine=stage.combine, bands=bands))
    return Ensemble(members=preset.members, combine=preset.combine, cascade=tuple(stages))


def _losses(preset: Preset) -> list[float]:
    """Handing a comment on costs more at each stage, so the later ones get most of the loss."""
    shares = 10.0 ** np.arange(len(preset.cascade))
    return [preset.recall_loss * share for share in shares / shares.sum()]


def _band(early: Floats, flagged: Bools, threshold: float, mistakes: float) -> Band:
    """The narrowest band that settles no more than `mistakes` comments wrongly on either side."""
    if not mistakes:
        return Band(low=threshold / 10)  # No flags to fit on.
    first_kept = slice(int(mistakes), int(mistakes) + 1)
    low = np.sort(early[flagged])[first_kept].min(initial=threshold)
    high = np.sort(early[~flagged])[::-1][first_kept].max(initial=threshold)
    return Band(low=min(float(low), threshold), high=max(float(high), threshold))


def _margin(early: Floats, final: Floats, loss: float) -> float:
    """How far under a threshold, in log-odds, the stage scores all but `loss` of its flags."""
    needs = [
        logit(threshold) - logit(np.quantile(flags, loss / 2, method="lower").clip(1e-7))
        for threshold in _THRESHOLDS
        if len(flags := early[final >= threshold]) >= _FEWEST_FLAGS
    ]
    # With too few flags at some thresholds, those that were seen can only raise the usual margin.
    return float(max([*needs, 1 if len(needs) == len(_THRESHOLDS) else MARGIN]))
