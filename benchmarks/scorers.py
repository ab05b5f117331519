"""Hushwire and its peers behind one signature: a list of strings in, a toxicity score each out."""

import functools
import hashlib
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
from numpy.typing import ArrayLike

from benchmarks.traffic import read_labelled


@dataclass(frozen=True)
class Scorer:
    name: str
    score: Callable[[list[str]], ArrayLike]
    prepare: Callable[[list[str]], list[str]] = list  # Work that is left off the clock.


def hushwire(preset: str, bundle: Path | None = None) -> Scorer:
    from hushwire import Moderator

    moderator = Moderator.load(bundle, preset=preset, device="cpu", threads=1)
    return Scorer(f"hushwire {preset}", lambda texts: moderator.score(texts)["toxic"])


def alt_profanity_check() -> Scorer:
    """As its makers ship it, trained on their own data."""
    from profanity_check import predict_prob

    return Scorer("alt-profanity-check", predict_prob)


def detoxify(half_precision: bool = False):
    """On one thread. It needs the `teach` extra."""
    import torch

    from hushwire_trainer.teaching.detoxify import Detoxify

    torch.set_num_threads(1)
    return Detoxify(half_precision)


_NOT_WORD = re.compile(r"[^\w']+")


def _cleaned(texts: list[str]) -> list[str]:
    """fastText splits on white space only and refuses line breaks."""
    return [_NOT_WORD.sub(" ", text.lower()) for text in texts]


def fasttext(train: Path, cache: Path, with_clean_up: bool) -> Scorer:
    """Its fastest form: words only, and 10 dimensions, which rank as well as the default 100."""
    import fasttext as library

    def fit(target: Path) -> None:
        rows = read_labelled(train)
        lines = _cleaned(rows.texts)
        order = np.random.default_rng(0).permutation(len(lines))
        corpus = target.with_name("corpus.txt")
        corpus.write_text(
            "".join(f"__label__{int(rows.toxic[row])} {lines[row]}\n" for row in order), "utf-8"
        )
        # With few threads, 0.9.3 leaves part of its matrix uninitialised and may end in NaN.
        library.train_supervised(str(corpus), dim=10, thread=12, verbose=0).save_model(str(target))

    model = library.load_model(str(_trained("fasttext", train, cache, fit)))

    def predict(lines: list[str]) -> ArrayLike:
        labels, chances = model.predict(lines)
        top = np.concatenate(chances)
        return np.where([label[0] == "__label__1" for label in labels], top, 1 - top)

    if with_clean_up:
        return Scorer("fastText with clean-up", lambda texts: predict(_cleaned(texts)))
    return Scorer("fastText, prediction alone", predict, prepare=_cleaned)


def paper(train: Path, cache: Path) -> Scorer:
    """The study's pipeline, written as its text describes it, from NLTK and scikit-learn alone."""
    from nltk.corpus import stopwords
    from nltk.stem import PorterStemmer, WordNetLemmatizer
    from nltk.tokenize import RegexpTokenizer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    stop = set(stopwords.words("english"))
    split = RegexpTokenizer("[a-z]+").tokenize
    stem, lemmatise = PorterStemmer().stem, WordNetLemmatizer().lemmatize

    def reduce(texts: list[str], root: Callable[[str], str]) -> list[str]:
        return [" ".join(root(w) for w in split(text.lower()) if w not in stop) for text in texts]

    def root(word: str) -> str:
        return lemmatise(stem(word))

    def fit(target: Path) -> None:
        rows = read_labelled(train)
        pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000))
        joblib.dump(pipeline.fit(reduce(rows.texts, functools.cache(root)), rows.toxic), target)

    model = joblib.load(_trained("paper", train, cache, fit))
    return Scorer(
        "NLTK, TF-IDF, logistic regression",
        lambda texts: model.predict_proba(reduce(texts, root))[:, 1],
    )


def _trained(name: str, train: Path, cache: Path, fit: Callable[[Path], None]) -> Path:
    """A peer's model file, fitted again only when the rows or this file have changed."""
    digest = hashlib.sha256(train.read_bytes() + Path(__file__).read_bytes()).hexdigest()
    model = cache / f"{name}-{digest[:12]}"
    if not model.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as staging:
            fit(Path(staging, name))
            Path(staging, name).replace(model)
    return model
