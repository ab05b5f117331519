"""Writes what a recipe learns from transformers: further word vectors, and model-labelled texts."""

import csv
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress
from pathlib import Path
from random import Random

import numpy as np
from sklearn.decomposition import PCA

from hushwire import Moderator
from hushwire.drafts import draft_of
from hushwire_export.quality.identities import TERM
from hushwire_trainer.data.dataset import Dataset, assemble
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.data.usage import WORD
from hushwire_trainer.members.vocabulary import build_vocabulary
from hushwire_trainer.recipe import Recipe, Teacher
from hushwire_trainer.teaching.detoxify import Detoxify
from hushwire_trainer.teaching.fine_tuning import FineTuned

_WIDTH, _LENGTH = 24, 3
_TOKENS = 160  # About a window of words.
_WORDS = 60  # What a fine-tuned teacher reads whole.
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
    dataset, detoxify = assemble(recipe), cache(lambda: Detoxify(half_precision=True))
    if (extra := recipe.vocabulary.extra) and not recipe.vectors[extra].exists():
        settings = recipe.vocabulary.model_copy(update={"extra": None})
        vocabulary, _ = build_vocabulary(
            dataset.training.labelled(), settings, recipe.vectors, recipe.seed
        )
        words = list(filter(WORD.fullmatch, vocabulary.words))
        vectors = word_vectors(detoxify().read(words)[1]).round(4)
        _write(recipe.vectors[extra], zip(words, *vectors.T, strict=True), " ")
    for lessons in (each for each in recipe.lessons if not each.path.exists()):
        if lessons.teacher:
            texts = to_label(lessons.teacher, dataset.training, recipe.seed)
            scores = fine_tuned(lessons.teacher, dataset.training, recipe.seed, lessons.path)(texts)
        else:
            texts = worth_asking(dataset)
            scores = detoxify()(texts, _TOKENS)
        rows = zip(texts, *(column.round(5) for column in scores.values()), strict=True)
        _write(lessons.path, [("text", *scores), *rows], ",")


def to_label(settings: Teacher, training: Examples, seed: int) -> list[str]:
    unknown = np.isnan(training.targets[:, training.labels.index(settings.labels[0])])
    short = [text for text in compress(training.texts, unknown) if len(text.split()) <= _WORDS]
    return Random(seed).sample(short, min(settings.rows, len(short)))


def fine_tuned(settings: Teacher, training: Examples, seed: int, lessons: Path) -> FineTuned:
    """Its checkpoint lies beside the lessons, named after all that it depends on."""
    targets = training.targets[:, [training.labels.index(label) for label in settings.labels]]
    known = ~np.isnan(targets[:, 0])
    texts = list(compress(training.texts, known))
    rows = Examples(texts, settings.labels, targets[known], training.weights[known])
    digest = hashlib.sha256(ascii((settings, seed, texts)).encode() + rows.targets.tobytes())
    teacher = FineTuned(settings, seed)
    teacher.fit(rows, lessons.with_suffix(f".{digest.hexdigest()[:8]}.pt"))
    return teacher


def _write(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    with draft_of(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
