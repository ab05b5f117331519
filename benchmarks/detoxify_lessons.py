"""Writes what the shipped model learns from Detoxify: word vectors, and model-labelled texts.

python3 dev.py bench detoxify_lessons RECIPE DATA_FOLDER VECTOR_FILE

Both files go where the recipe expects them, unless they exist. Held-out rows are left out.
"""

import re
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.decomposition import PCA

from benchmarks.transformer import Detoxify
from hushwire import Moderator
from hushwire_export.identities import TERM
from hushwire_trainer.dataset import Dataset, assemble
from hushwire_trainer.recipe import read_recipe
from hushwire_trainer.usage import WORD
from hushwire_trainer.vocabulary import build_vocabulary

_WIDTH, _LENGTH = 24, 3
_TOKENS = 160  # About a window of words.
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


def word_vectors(states: np.ndarray) -> np.ndarray:
    """The main directions of Detoxify's states. Half whitened, or toxicity would drown the rest."""
    vectors = PCA(_WIDTH, svd_solver="covariance_eigh").fit_transform(states)
    vectors /= np.sqrt(vectors.std(axis=0))
    return vectors * _LENGTH / np.sqrt(np.square(vectors).sum(axis=1).mean())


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


def main(recipe_file: Path, data: Path, vectors: Path) -> None:
    recipe = read_recipe(recipe_file, data, {"explosion": vectors})
    dataset, teacher = assemble(recipe), Detoxify(half_precision=True)
    if not (path := recipe.vectors[recipe.vocabulary.extra]).exists():
        settings = recipe.vocabulary.model_copy(update={"extra": None})
        vocabulary, _ = build_vocabulary(dataset.training, settings, recipe.vectors, recipe.seed)
        words = list(filter(WORD.fullmatch, vocabulary.words))
        table = pd.DataFrame(word_vectors(teacher.read(words)[1]), words)
        _write(path, table.to_csv(sep=" ", header=False, float_format="%.4f"))
    if not recipe.lessons.path.exists():
        texts = worth_asking(dataset)
        table = pd.DataFrame({"text": texts, **teacher(texts, _TOKENS)})
        _write(recipe.lessons.path, table.to_csv(index=False, float_format="%.5f"))


def _write(path: Path, text: str) -> None:
    """Whole or not at all."""
    draft = path.with_suffix(".draft")
    draft.write_text(text, "utf-8")
    draft.replace(path)


if __name__ == "__main__":
    typer.run(main)
