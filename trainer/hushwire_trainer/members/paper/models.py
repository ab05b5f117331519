"""Fits any model of the study as a member, for `train` and for each fold of `compare`."""

import sys
import warnings

import joblib
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hushwire.errors import HushwireError
from hushwire.parts import Part
from hushwire_trainer.data.vectors import read_vectors
from hushwire_trainer.members.job import Job
from hushwire_trainer.members.paper.grid import CLASSIFIERS, NETWORKS, WINDOW, Model
from hushwire_trainer.members.paper.inputs import Inputs
from hushwire_trainer.members.paper.lexicon import nltk_lexicon


def check(model: str, job: Job) -> None:
    """Raise the error that `fit` would for a model that does not suit the job."""
    cell = Model.named(model)
    if len(labels := job.examples.labels) != 1:
        raise HushwireError(
            f"{model} learns one label, and the recipe has {len(labels)}: {', '.join(labels)}."
        )
    if cell.neural and cell.inputs not in job.vectors:
        raise HushwireError(f'{model} needs {cell.inputs} = "PATH" under [vectors] in the recipe.')
    if len(np.unique(job.examples.targets > 0.5)) < 2:
        raise HushwireError(f"{model} needs comments that are {labels[0]} and some that are not.")


def fit(model: str, name: str, job: Job) -> Part:
    """Fit one of the study's models, perhaps over vectors of another name, as the member `name`."""
    check(model, job)
    cell = Model.named(model)
    inputs = Inputs(job, nltk_lexicon, lambda key, wanted: read_vectors(job.vectors[key], wanted))
    if cell.neural:
        coverage = inputs.coverage(cell.inputs, inputs.batch)
        print(f"{name}: {cell.inputs} has a vector for {coverage:.1%} of words.", file=sys.stderr)
    return fit_on(inputs, cell, name)


def fit_on(inputs: Inputs, model: Model, name: str) -> Part:
    return (_fit_network if model.neural else _fit_estimator)(inputs, model, name)


def _fit_estimator(inputs: Inputs, model: Model, name: str) -> Part:
    job = inputs.job
    estimator = CLASSIFIERS[model.learner].build(job.seed)
    positive = (job.examples.targets[:, 0] > 0.5).astype(np.int64)
    # On raw counts, a few comments that repeat a word keep liblinear short of its tolerance.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(inputs.matrix(model.inputs), positive, sample_weight=job.examples.weights)
    files = {"model": f"{name}.joblib"}
    joblib.dump(estimator, job.folder / files["model"])
    return Part(kind="estimator", files=files, uses={"features": inputs.features(model.inputs)})


def _fit_network(inputs: Inputs, model: Model, name: str) -> Part:
    from hushwire_trainer.members.keras.files import save_network
    from hushwire_trainer.members.keras.fit import fit_network

    job, settings, vectors = inputs.job, NETWORKS[model.learner], inputs.vectors(model.inputs)
    tokens = inputs.tokens(inputs.batch).truncated(WINDOW)
    targets, weights = job.examples.targets, job.examples.weights
    return save_network(
        fit_network(settings, tokens, job.store.get(vectors), targets, weights, job.seed),
        job.folder,
        name,
        settings=settings,
        reader=inputs.vocabulary(),
        vectors=vectors,
        first_words=WINDOW,
    )
