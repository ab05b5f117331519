"""Adapts a network: a short training of all its layers, from the weights that it has."""

from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from hushwire.arrays import Floats
from hushwire.bundle.bundle import Bundle
from hushwire.bundle.chunks import Reading
from hushwire.bundle.manifest import Calibration
from hushwire.bundle.parts import Part
from hushwire_trainer.retraining.rehearsal import Lesson

_PASSES = 3
"""Over the new rows, mixed into one pass over the made-up ones."""
_RATE = 2 / 3
"""Of the learning rate that the network was trained with."""
_KEPT = 0.6
"""Of the way from the old weights to the trained ones. The last stretch mostly forgets."""


def adapt_network(base: Bundle, name: str, lesson: Lesson, folder: Path) -> Part:
    """The part, in the form of a run."""
    from hushwire_trainer.networks.files import load_network, save_network
    from hushwire_trainer.networks.fit import fit_network

    part, new = base.manifest.parts[name], np.arange(lesson.new_rows)
    model, settings = load_network(part, base.shelf)
    reading = Reading.model_validate(part.options["reading"])
    table, pipeline = base.shelf.get(part.uses["vectors"]), base.shelf.get(part.uses["pipeline"])
    tokens = lesson.batch.shared(pipeline.tokens).truncated(reading.window)

    # Training takes margins for log-odds. So they are moved to be 0 where the score is a half, and
    # an old score is asked for as the margin that gave it.
    calibration, old = base.manifest.members[name], model.get_weights()
    labels = lesson.targets.shape[1]
    middle = _margins_for(np.full(labels, 0.5, np.float32), calibration)
    targets = expit(_margins_for(lesson.targets, calibration) - middle)
    shift = np.append(np.zeros(len(old[-1]) - labels), middle).astype(np.float32)
    model.set_weights([*old[:-1], old[-1] - shift])

    rows = np.concatenate([*[new] * (_PASSES - 1), np.arange(len(tokens))])
    rate = _RATE * settings.learning_rate
    plain = {"epochs": 1, "batch_size": 64, "learning_rate": rate, "decay": True}
    # With dropout, a model would not even agree with its old self.
    plain |= {"dropout": 0, "vector_dropout": 0, "averaging": 0}
    trained = fit_network(
        settings.model_copy(update=plain),
        tokens.take(rows),
        table,
        targets[rows],
        lesson.weights[rows],
        seed=0,
        start=model,
    ).get_weights()
    trained[-1] += shift
    model.set_weights([a + _KEPT * (b - a) for a, b in zip(old, trained, strict=True)])
    return save_network(
        model,
        folder,
        name,
        settings=settings,
        pipeline=part.uses["pipeline"],
        vectors=part.uses["vectors"],
        window=reading.window,
        long=reading.long,
    )


def _margins_for(scores: Floats, calibration: Calibration) -> Floats:
    """The inverse of `Calibrator`."""
    knees, slopes = np.array(calibration.knees), np.maximum(calibration.slopes, 0.1)
    odds = logit(scores.astype(float).clip(1e-7, 1 - 1e-7))
    softened = (odds - np.array(calibration.intercepts)) / slopes
    return np.asarray(knees * np.sinh((softened / knees).clip(-20, 20)), np.float32)
