"""Writes what a recipe learns from Detoxify: further word vectors, and model-labelled texts."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from hushwire import Moderator
from hushwire.drafts import draft_of
from hushwire_export.quality.identities import TERM
from hushwire_trainer.data.dataset import Dataset, assemble
from hushwire_trainer.data.usage import WORD
from hushwire_trainer.members.vocabulary import build_vocabulary
from hushwire_trainer.recipe import Recipe
from hushwire_trainer.teaching.detoxify import Detoxify

_WIDTH, _LENGTH = 24, 3
_TOKENS = 160  # About a window of words.
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


def word_vectors(states: np.ndarray) -> np.ndarray:
    """The main directions of Detoxify's states. Half whitened, or toxicity would drown the rest."""
    vectors = PCA(_WIDTH, svd_solver="covariance_eigh").fit_transform(states)
    vectors /= np.sqrt(vectors.std(axis=0))
    return np.asarray(vectors * _LENGTH / np.sqrt(np.square(vectors).sum(axis=1).mean()))


def worth_asking(dataset: Dataset) -> list[str]:
    """Comments and their sentences, but for those that the shipped model finds plainly clean."""
    moderator = Moderator.load(preset="accurate")
    comments = list(compress(dataset.training.texts, dataset.natural))
    toxic = dataset.training.targets[dataset.natural, 0] > 0.5
    found = dict.fromkeys(s.strip() for text in comments for s in _SENTENCE.findall(text))
    # With no label beside it, Detoxify's suspicion of identity terms would go unchecked.
    sentences = [s for s in found if 1 <= s.count(" ") <= 50 and not TERM.search(s)]
    return [
        *compress(comments, toxic | (moderator.score(comments)["toxic"] > 0.01)),
        *compress(sentences, moderator.score(sentences)["toxic"] > 0.02),
    ]


def teach(recipe: Recipe) -> None:
    """Each file goes where the recipe expects it, unless it exists. Held-out rows are left out."""
    dataset, teacher = assemble(recipe), Detoxify(half_precision=True)
    if (extra := recipe.vocabulary.extra) and not recipe.vectors[extra].exists():
        settings = recipe.vocabulary.model_copy(update={"extra": None})
        vocabulary, _ = build_vocabulary(dataset.training, settings, recipe.vectors, recipe.seed)
        words = list(filter(WORD.fullmatch, vocabulary.words))
        vectors = word_vectors(teacher.read(words)[1]).round(4)
        _write(recipe.vectors[extra], zip(words, *vectors.T, strict=True), " ")
    if recipe.lessons and not recipe.lessons.path.exists():
        texts = worth_asking(dataset)
        scores = teacher(texts, _TOKENS)
        rows = zip(texts, *(column.round(5) for column in scores.values()), strict=True)
        _write(recipe.lessons.path, [("text", *scores), *rows], ",")


def _write(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    with draft_of(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
