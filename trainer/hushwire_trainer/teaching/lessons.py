"""Adds what an outside model says to the rows that train. Such rows are model-labelled."""

from collections.abc import Iterable

import numpy as np

from hushwire.arrays import Floats
from hushwire.bundle.manifest import TrainingSource
from hushwire_trainer.data.corpora import read_corpus
from hushwire_trainer.data.examples import Examples, text_key
from hushwire_trainer.recipe import Lessons


def moved(targets: Floats, scores: Floats, share: float) -> Floats:
    """Labels, part of the way to a teacher's scores. Where either is unknown, the other counts."""
    between = targets + share * (scores - targets)
    return np.asarray(np.where(np.isnan(between), np.fmax(targets, scores), between), np.float32)


def with_lessons(
    examples: Examples, wanted: Lessons, barred: Iterable[str]
) -> tuple[Examples, TrainingSource]:
    """Texts that are not among `examples` are added at the end, unless they are `barred`."""
    corpus = read_corpus((wanted.path,), examples.labels, columns={}, where={}, options=wanted)
    row_of = {text_key(text): row for row, text in enumerate(examples.texts)}
    keys, unwanted = list(map(text_key, corpus.texts)), set(map(text_key, barred))
    old = [at for at, key in enumerate(keys) if key in row_of]
    new = [at for at, key in enumerate(keys) if key not in row_of and key not in unwanted]
    targets, rows = examples.targets.copy(), [row_of[keys[at]] for at in old]
    targets[rows] = moved(targets[rows], corpus.targets[old], wanted.share)
    taught = Examples(
        examples.texts + [corpus.texts[at] for at in new],
        examples.labels,
        np.vstack([targets, corpus.targets[new]]),
        np.append(examples.weights, np.full(len(new), wanted.weight, np.float32)),
    )
    return taught, TrainingSource(
        name=wanted.path.name, rows=len(old) + len(new), credit=wanted.credit
    )
