"""Fits a network over the main reader's words, and adapts any network."""

import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from scipy.special import expit, logit

from hushwire.arrays import Floats
from hushwire.bundle.manifest import VECTORS, VOCABULARY
from hushwire.members import vectors
from hushwire.members.calibration import Calibration
from hushwire.members.chunks import Network, in_chunks
from hushwire.parts import Part
from hushwire_trainer.members.job import AdaptationJob, Job
from hushwire_trainer.members.keras.files import load_network, save_network
from hushwire_trainer.members.keras.fit import fit_network, quick_forward
from hushwire_trainer.members.keras.learned_vectors import LearnedVectors
from hushwire_trainer.recipe import MemberRecipe

_CHUNK_WORDS = 8192
_PASSES = 3
"""Over the new rows, mixed into one pass over the made-up ones."""
_RATE = 2 / 3
"""Of the learning rate that the network was trained with."""
_KEPT = 0.6
"""Of the way from the old weights to the trained ones. The last stretch mostly forgets."""


def fit(name: str, recipe: MemberRecipe, job: Job) -> Part:
    assert recipe.network is not None

    def report(epoch: int, loss: float, _: object) -> None:
        print(f"{name}: epoch {epoch}, loss {loss:.4f}", file=sys.stderr, flush=True)

    seed, rows = zlib.crc32(name.encode(), job.seed) % 2**31, job.examples
    table, taken = job.store.get(VECTORS), bool(job.parts[VECTORS].options.get("learned"))
    learned = LearnedVectors(np.zeros((len(table), job.learned), np.float32))
    if taken:
        learned = LearnedVectors(table.dequantised()[:, -job.learned :], frozen=True)
        table = replace(table, codes=table.codes[:, : -job.learned])
    model = fit_network(
        recipe.network, job.tokens(), table, rows.targets, np.ones_like(rows.weights), seed,
        after_epoch=report, draws=rows.weights, learned=learned,
    )  # fmt: skip
    if job.learned and not taken:
        wider = vectors.quantise(np.hstack([table.dequantised(), learned.values]))
        part = vectors.save(wider, job.folder, f"{name}.{VECTORS}")
        job.parts[VECTORS] = part.model_copy(update={"options": {"learned": job.learned}})
    # Export stores such weights in half the space.
    model.set_weights([weights.astype(np.float16) for weights in model.get_weights()])
    return save_network(
        model, job.folder, name, settings=recipe.network, reader=VOCABULARY, vectors=VECTORS
    )


def margins(part: Part, job: Job) -> Floats:
    """What a fitted network says of the job's examples."""
    model, _ = load_network(part, job.store)
    forward = quick_forward(model, job.store.get(VECTORS))
    return in_chunks(forward, job.tokens(), len(job.examples.labels), _CHUNK_WORDS)


def adapt(name: str, job: AdaptationJob, folder: Path) -> Part:
    """A short training of all layers, from the weights that they have. The part is a run's."""
    store, new = job.pipeline.store, np.arange(job.new_rows)
    part, served = store.parts[name], cast(Network, store.get(name))
    model, settings = load_network(part, store)
    table, tokens = store.get(part.uses["vectors"]), served.tokens(job.passages)

    # Training takes margins for log-odds. So they are moved to be 0 where the score is a half, and
    # an old score is asked for as the margin that gave it.
    calibration, old = job.pipeline.declared.members[name], model.get_weights()
    labels = job.targets.shape[1]
    middle = _margins_for(np.full(labels, 0.5, np.float32), calibration)
    targets = expit(_margins_for(job.targets, calibration) - middle)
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
        job.weights[rows],
        seed=0,
        start=model,
    ).get_weights()
    trained[-1] += shift
    model.set_weights([a + _KEPT * (b - a) for a, b in zip(old, trained, strict=True)])
    return save_network(
        model, folder, name, settings=settings, first_words=served.first_words, **part.uses
    )


def _margins_for(scores: Floats, calibration: Calibration) -> Floats:
    """The inverse of `Calibrator`."""
    knees, slopes = np.array(calibration.knees), np.maximum(calibration.slopes, 0.1)
    odds = logit(scores.astype(float).clip(1e-7, 1 - 1e-7))
    softened = (odds - np.array(calibration.intercepts)) / slopes
    return np.asarray(knees * np.sinh((softened / knees).clip(-20, 20)), np.float32)
