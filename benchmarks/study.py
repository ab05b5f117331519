"""Times the study's preprocessing against plain NLTK, and its features against plain scikit-learn.

python -m benchmarks.study wikipedia_train.csv.gz wikipedia_test.csv.gz

Times are CPU time. It needs `python -m nltk.downloader stopwords wordnet`.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer
from nltk.corpus import stopwords
from nltk.stem import PorterStemmer, WordNetLemmatizer
from nltk.tokenize import RegexpTokenizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from hushwire.files.table import ReadOptions
from hushwire.text.batch import Batch
from hushwire.text.paper import PaperText
from hushwire_trainer.data.corpora import read_corpus
from hushwire_trainer.members.paper.grid import FEATURES, FeatureSet
from hushwire_trainer.members.paper.lexicon import nltk_lexicon
from hushwire_trainer.study.folds import make_folds
from hushwire_trainer.study.plan import Request, Study, plan
from hushwire_trainer.study.trials import Bench


def plain_nltk(texts: list[str]) -> list[list[str]]:
    """The paper's recipe as it is usually written, word by word."""
    tokenize, stop_words = RegexpTokenizer("[A-Za-z]+").tokenize, set(stopwords.words("english"))
    stem, lemmatize = PorterStemmer().stem, WordNetLemmatizer().lemmatize
    rows = (map(str.lower, tokenize(text)) for text in texts)
    return [[lemmatize(stem(word)) for word in row if word not in stop_words] for row in rows]


def plain_vectorizer(features: FeatureSet) -> CountVectorizer:
    """For texts that are stems joined by spaces."""
    unit = {"token_pattern": r"\S+"} if features.unit == "stems" else {"analyzer": "char"}
    options = {
        "ngram_range": features.sizes,
        "min_df": features.fewest_comments,
        "max_features": features.most_columns,
        **unit,
    }
    if features.tfidf:
        return TfidfVectorizer(sublinear_tf=True, **options)
    return CountVectorizer(**options)


def timed(work: Callable[[], Any]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def preprocessing(texts: list[str]) -> None:
    lexicon, warm = nltk_lexicon(), PaperText(nltk_lexicon())
    expected, found = plain_nltk(texts), warm.stems(Batch(texts))
    same = sum(a == b for a, b in zip(expected, found, strict=True))
    print(f"{same:,} of {len(texts):,} comments have the same tokens as with plain NLTK")
    works = (
        lambda: plain_nltk(texts),
        lambda: PaperText(lexicon).stems(Batch(texts)),
        lambda: warm.stems(Batch(texts)),
    )
    rounds = [[timed(work) for work in works] for _ in range(5)]
    plain, cold, known = map(median, zip(*rounds, strict=True))
    print(f"plain NLTK {plain:.2f} s")
    print(f"ours, from an empty cache {cold:.3f} s: {plain / cold:.1f}x")
    print(f"ours, every word known {known:.3f} s: {plain / known:.1f}x")


def our_features(study: Study, fold: int) -> None:
    """From raw text, as `compare` does it."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(study, fold, Path(scratch))
        for model in study.models:
            bench.inputs.matrix(model.inputs)
            features = bench.inputs.job.store.get(bench.inputs.features(model.inputs))
            bench.calibration.shared(features.matrix)
            bench.test.shared(features.matrix)
        bench.close()


def plain_features(study: Study, fold: int, stemmed: list[str]) -> None:
    """A vectorizer for each model. It is handed its stems for free."""
    rows = study.folds[fold]
    for model in study.models:
        vectorizer = plain_vectorizer(FEATURES[model.inputs])
        vectorizer.fit_transform([stemmed[row] for row in rows.training])
        vectorizer.transform([stemmed[row] for row in [*rows.calibration, *rows.test]])


def features(study: Study) -> None:
    stemmed = [" ".join(row) for row in PaperText(study.lexicon).stems(Batch(study.texts))]
    ours = plain = 0.0
    for fold in range(len(study.folds)):
        ours += timed(lambda fold=fold: our_features(study, fold))
        plain += timed(lambda fold=fold: plain_features(study, fold, stemmed))
    print(f"features of {len(study.models)} models in 5 folds of {len(stemmed):,} comments")
    print(f"plain scikit-learn {plain:.1f} s, ours {ours:.1f} s: {plain / ours:.1f}x")


def main(
    train: Annotated[Path, typer.Argument(help="Labelled rows to build features of.")],
    test: Annotated[Path, typer.Argument(help="Labelled rows to preprocess.")],
    rows: Annotated[int, typer.Option(help="How many rows of TRAIN to use.")] = 12_000,
) -> None:
    preprocessing(read_corpus([test], ["toxic"]).texts)
    request = Request([train], Path(), "toxic", {}, ReadOptions(), {}, ["*"], folds=5, seed=0)
    study = plan(request)
    folds = make_folds(study.groups[:rows], study.positive[:rows], request.folds, request.seed)
    features(replace(study, texts=study.texts[:rows], folds=folds))


if __name__ == "__main__":
    typer.run(main)
