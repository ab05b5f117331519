"""From a member's margins to probabilities."""

import numpy as np
from pydantic import PositiveFloat

from hushwire.arrays import Floats
from hushwire.schema import Schema


class Calibration(Schema):
    """Platt scaling for each label. Margins far beyond the knee count logarithmically."""

    knees: tuple[PositiveFloat, ...]
    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]


def soften(margins: Floats, knees: Floats) -> Floats:
    """Tames the huge margins that word counts give to spam, and keeps their order."""
    # This is arcsinh, which NumPy vectorises on few processors.
    size = np.abs(margins / knees)
    size += np.sqrt(size * size + 1)
    return np.asarray(np.copysign(np.log(size, out=size), margins) * knees)


class Calibrator:
    def __init__(self, calibration: Calibration) -> None:
        self._knees = np.array(calibration.knees, np.float32)
        self._slopes = np.array(calibration.slopes, np.float32)
        self._intercepts = np.array(calibration.intercepts, np.float32)

    def __call__(self, margins: Floats) -> Floats:
        # Labels first: NumPy is slow along an axis of six.
        by_label = np.ascontiguousarray(margins.T, np.float32)
        against = soften(by_label, self._knees[:, None])
        against *= -self._slopes[:, None]
        against -= self._intercepts[:, None]
        np.exp(np.minimum(against, 80, out=against), out=against)
        against += 1
        return np.reciprocal(against, out=against).T
