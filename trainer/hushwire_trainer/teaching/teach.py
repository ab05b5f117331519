"""Writes what a recipe learns from other models: further word vectors, and model-labelled texts."""

import csv
import hashlib
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import numpy as np
from sklearn.decomposition import PCA

from hushwire import Moderator
from hushwire.arrays import Floats
from hushwire.drafts import draft_of
from hushwire_trainer.data.dataset import assemble
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.data.passages import PASSAGES
from hushwire_trainer.data.usage import SENTENCE, WORD
from hushwire_trainer.members.vocabulary import build_vocabulary
from hushwire_trainer.recipe import BundleTeacher, Recipe, Teacher

if TYPE_CHECKING:  # PyTorch is imported only by the teachers that need it.
    from hushwire_trainer.teaching.fine_tuning import FineTuned

_WIDTH, _LENGTH = 24, 3
_PLAINLY_CLEAN = 0.02
_WORDS = 60  # What a fine-tuned teacher reads whole.


def word_vectors(states: np.ndarray) -> np.ndarray:
    """The main directions of Detoxify's states. Half whitened, or toxicity would drown the rest."""
    vectors = PCA(_WIDTH, svd_solver="covariance_eigh").fit_transform(states)
    vectors /= np.sqrt(vectors.std(axis=0))
    return np.asarray(vectors * _LENGTH / np.sqrt(np.square(vectors).sum(axis=1).mean()))


def teach(recipe: Recipe) -> None:
    """Each file goes where the recipe expects it, unless it exists. Held-out rows are left out."""
    dataset = assemble(recipe)
    if (extra := recipe.vocabulary.extra) and not recipe.vectors[extra].exists():
        from hushwire_trainer.teaching.detoxify import Detoxify

        settings = recipe.vocabulary.model_copy(update={"extra": None})
        vocabulary, _ = build_vocabulary(
            dataset.training.labelled(), settings, recipe.vectors, recipe.seed
        )
        words = list(filter(WORD.fullmatch, vocabulary.words))
        vectors = word_vectors(Detoxify().read(words)[1]).round(4)
        _write(recipe.vectors[extra], zip(words, *vectors.T, strict=True), " ")
    for lessons in (each for each in recipe.lessons if each.teacher and not each.path.exists()):
        if isinstance(teacher := lessons.teacher, Teacher):
            texts = to_label(teacher, dataset.training, recipe.seed)
            scores = fine_tuned(teacher, dataset.training, recipe.seed, lessons.path)(texts)
        elif teacher:
            texts, scores = ask_bundle(teacher, dataset.training)
        rows = zip(texts, *(column.round(5) for column in scores.values()), strict=True)
        _write(lessons.path, [("text", *scores), *rows], ",")


def ask_bundle(settings: BundleTeacher, training: Examples) -> tuple[list[str], dict[str, Floats]]:
    """Sentences say where in a long comment the abuse is. Plainly clean ones add nothing."""
    moderator = Moderator.load(settings.bundle, preset=settings.preset)
    comments = list(compress(training.texts, training.knows(settings.labels[0])))
    long = (text for text in comments if len(text.split()) > PASSAGES.window)
    sentences = dict.fromkeys(s.strip() for text in long for s in SENTENCE.findall(text))
    texts = comments + [text for text in sentences if text.count(" ") > 2]
    said = moderator.score(texts)
    kept = (np.arange(len(texts)) < len(comments)) | (said[settings.labels[0]] > _PLAINLY_CLEAN)
    return list(compress(texts, kept)), {label: said[label][kept] for label in settings.labels}


def to_label(settings: Teacher, training: Examples, seed: int) -> list[str]:
    unknown = ~training.has_label
    short = [text for text in compress(training.texts, unknown) if len(text.split()) <= _WORDS]
    return Random(seed).sample(short, min(settings.rows, len(short)))


def fine_tuned(settings: Teacher, training: Examples, seed: int, lessons: Path) -> "FineTuned":
    """Its checkpoint lies beside the lessons, named after all that it depends on."""
    from hushwire_trainer.teaching.fine_tuning import FineTuned

    targets = training.targets[:, [training.labels.index(label) for label in settings.labels]]
    known = training.knows(settings.labels[0])
    texts = list(compress(training.texts, known))
    rows = Examples(texts, settings.labels, targets[known], training.weights[known])
    digest = hashlib.sha256(ascii((settings, seed, texts)).encode() + rows.targets.tobytes())
    teacher = FineTuned(settings, seed)
    teacher.fit(rows, lessons.with_suffix(f".{digest.hexdigest()[:8]}.pt"))
    return teacher


def _write(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    with draft_of(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
