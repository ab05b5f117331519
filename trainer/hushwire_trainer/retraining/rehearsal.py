"""Made-up comments on which a model is held to its old answers while it learns new ones.

A bundle holds no one's comments. It does know how common each word is and which words speak for
each label, and strings of such words touch the weights that real comments do.
"""

import numpy as np

from hushwire.arrays import Floats, Indices
from hushwire.scoring.pipeline import Pipeline
from hushwire.text.batch import Batch
from hushwire.text.words.respelling import NEVER
from hushwire_export.quality.identities import GROUP_OF
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.members.job import AdaptationJob

_FEWEST_ROWS, _MOST_ROWS = 6000, 30_000
_MEDIAN_WORDS, _MOST_WORDS = 14, 100
_LEAST_WEIGHT = 2000
"""The made-up comments together weigh as much as the new rows, and at least this."""
_DOUBT = 0.25
"""The most that a comment should score for an unknown label that a known one rules out."""


def rehearsal_texts(pipeline: Pipeline, member: str, new_rows: int) -> list[str]:
    """Half hold words that `member` takes for one label, and a fifth name a group of people."""
    random, vocabulary = np.random.default_rng(0), pipeline.reader
    count = min(max(_FEWEST_ROWS, new_rows), _MOST_ROWS)
    used = np.flatnonzero(vocabulary.costs[:, 0] < NEVER)
    words = [vocabulary.words[at] for at in used.tolist()]
    frequency = np.exp(vocabulary.costs[used, 0] / -10)
    alone = pipeline.scorer(member)(Batch(words)).astype(float)

    def draw(choices: list[str], odds: np.ndarray, sizes: Indices) -> list[list[str]]:
        drawn = random.choice(len(choices), sizes.sum(), p=odds / odds.sum())
        return [[choices[at] for at in row] for row in np.split(drawn, np.cumsum(sizes)[:-1])]

    lengths = random.lognormal(np.log(_MEDIAN_WORDS), 0.9, count).clip(2, _MOST_WORDS).astype(int)
    rows = draw(words, frequency, lengths)
    insertions = [draw(list(GROUP_OF), np.ones(len(GROUP_OF)), random.poisson(0.2, count))]
    about = random.integers(2 * alone.shape[1], size=count)
    for label, scores in enumerate(alone.T):
        # The root gives rare slurs a turn beside the common swearing.
        odds = np.sqrt(frequency) * (scores**2 + 1e-12)
        insertions.append(draw(words, odds, (about == label) * random.integers(1, 4, count)))
    for row, *phrases in zip(rows, *insertions, strict=True):
        for phrase in filter(None, phrases):
            row.insert(random.integers(len(row) + 1), " ".join(phrase))
    return [" ".join(row) for row in rows]


def with_rehearsal(
    pipeline: Pipeline, member: str, passages: Batch, taught: Examples, ceilings: Floats
) -> AdaptationJob:
    """The first passages are those of `taught`. For all else, the member's old score stands in.

    `ceilings` has the most that each of their labels can be, given the others.
    """
    labels = taught.targets
    new, targets = len(labels), np.array(pipeline.scorer(member)(passages), np.float32, order="C")
    expected = np.minimum(targets[:new], np.maximum(ceilings, _DOUBT))
    targets[:new] = np.where(np.isnan(labels), expected, labels)
    weights = np.full(len(targets), max(new, _LEAST_WEIGHT) / (len(targets) - new), np.float32)
    weights[:new] = taught.weights
    return AdaptationJob(pipeline, passages, new, targets, weights)
