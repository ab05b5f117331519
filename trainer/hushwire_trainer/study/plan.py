"""Reads and checks everything that a study needs, before any training."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import Path

from hushwire.arrays import Bools, Indices
from hushwire.errors import HushwireError
from hushwire.files.table import ReadOptions
from hushwire.text.paper import Lexicon, split
from hushwire_trainer.data.corpora import corpus_files, read_corpus
from hushwire_trainer.data.vectors import read_vectors
from hushwire_trainer.members.paper.grid import FEATURES, Model, model_names
from hushwire_trainer.members.paper.inputs import WordVectors
from hushwire_trainer.members.paper.lexicon import nltk_lexicon
from hushwire_trainer.study.folds import Fold, distinct_classes, group_copies, make_folds
from hushwire_trainer.study.published import nearest_corpus

_NO_VECTORS = (
    "The networks need word vectors: run `hushwire fetch glove`, "
    "then add --vectors glove=data/glove.6B.zip."
)


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    out: Path
    label: str
    where: Mapping[str, str]
    options: ReadOptions
    vectors: Mapping[str, Path]
    models: Sequence[str]
    """Globs. None at all means every model."""
    folds: int
    seed: int


@dataclass(frozen=True)
class Study:
    request: Request
    texts: list[str]
    positive: Bools
    groups: Indices
    folds: list[Fold]
    models: list[Model]
    vectors: dict[str, WordVectors]
    lexicon: Lexicon

    def trial_path(self, model: Model, fold: int) -> Path:
        """Named after all that decides the result, so that a stale one is never taken for done."""
        vectors = self._vector_digests[model.inputs] if model.neural else ""
        digest = _digest(self._digest, vectors, model.settings)
        return self.request.out / "folds" / f"{model.name}.{digest}.{fold + 1}.npz"

    @cached_property
    def paper_corpus(self) -> str:
        files = corpus_files(self.request.paths)
        return nearest_corpus(self.request.label, *(file.name for file in files))

    @cached_property
    def _digest(self) -> str:
        rows = [rows.tobytes() for fold in self.folds for rows in (fold.calibration, fold.test)]
        lexicon = sorted(self.lexicon.stop_words), self.lexicon.lemmas
        return _digest(self.texts, self.positive.tobytes(), rows, lexicon, self.request.seed)

    @cached_property
    def _vector_digests(self) -> dict[str, str]:
        return {
            name: _digest(words, hashlib.sha256(matrix.data).hexdigest())
            for name, (words, matrix) in self.vectors.items()
        }


def plan(request: Request) -> Study:
    models = _choose_models(request)
    corpus = read_corpus(
        request.paths, [request.label], where=request.where, options=request.options
    )
    positive, groups = corpus.targets[:, 0] > 0.5, group_copies(corpus.texts)
    _check_classes(request, groups, positive)
    words = {word.decode() for word in set(chain.from_iterable(map(split, corpus.texts)))}
    if not words:
        raise HushwireError(
            f"{_files(request)} has no words in the letters a to z, "
            "and the paper's preprocessing keeps nothing else."
        )
    vectors = {
        name: _read_vectors(path, words)
        for name, path in request.vectors.items()
        if any(model.inputs == name for model in models)
    }
    folds = make_folds(groups, positive, request.folds, request.seed)
    return Study(request, corpus.texts, positive, groups, folds, models, vectors, nltk_lexicon())


def _choose_models(request: Request) -> list[Model]:
    for name in request.vectors:
        if not (name.isascii() and name.isidentifier()) or name in FEATURES:
            raise HushwireError(
                f"{name!r} can't name vectors. Use letters, digits and _, as in glove=PATH, "
                f"and none of {', '.join(FEATURES)}."
            )
    names = model_names(request.vectors)
    for glob in request.models:
        if not any(fnmatchcase(name, glob) for name in names):
            advice = "" if request.vectors else f" {_NO_VECTORS}"
            raise HushwireError(
                f"no model matches {glob!r}. There are: {', '.join(names)}.{advice}"
            )
    if not request.vectors and not request.models:
        print(f"Running the {len(names)} classical models. {_NO_VECTORS}", file=sys.stderr)
    globs = request.models or ["*"]
    return [Model.named(name) for name in names if any(fnmatchcase(name, glob) for glob in globs)]


def _check_classes(request: Request, groups: Indices, positive: Bools) -> None:
    if positive.all() or not positive.any():
        raise HushwireError(
            f"{_files(request)} has one class only: {'all' if positive[0] else 'none'} of its "
            f"{len(positive):,} comments are {request.label}. A model needs both."
        )
    *_, classes = distinct_classes(groups, positive)
    # Beside the test rows, each fold needs one of each class to train on and one to calibrate on.
    needed = max(request.folds, 4)
    for kind, count in [("positive", classes.sum()), ("negative", (~classes).sum())]:
        if count < needed:
            raise HushwireError(
                f"{_files(request)} has too few {kind}s for {request.folds} folds: {count} "
                f"distinct comments, where {needed} is the least. Add some"
                + (", or lower --folds." if count >= 4 else ".")
            )


def _read_vectors(path: Path, wanted: set[str]) -> WordVectors:
    words, matrix = read_vectors(path, wanted)
    if not words:
        raise HushwireError(f"{path} has none of the words of the comments.")
    return words, matrix


def _files(request: Request) -> str:
    return " with ".join(map(str, corpus_files(request.paths)))


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]
