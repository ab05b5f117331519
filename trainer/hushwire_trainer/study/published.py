"""The accuracies that the paper reports. Its other figures are not those of the toxic class."""

from statistics import fmean

from hushwire_trainer.members.paper.grid import CLASSIFIERS, NETWORKS, VECTORS, Model

# In percent, with a column for each of CLASSIFIERS or NETWORKS.
_ACCURACY: dict[str, dict[str, tuple[float, ...]]] = {
    "Toxicity": {
        "counts": (94.19, 95.62, 95.55, 96.49),
        "tfidf_word": (94.33, 92.57, 96.29, 95.91),
        "tfidf_ngram": (92.38, 91.81, 95.32, 93.24),
        "tfidf_char": (95.00, 92.07, 96.21, 96.13),
        "glove": (96.53, 96.44, 96.24, 95.99, 96.01, 96.74, 96.84),
        "fasttext": (96.36, 96.57, 95.93, 96.51, 96.45, 96.10, 96.60),
        "paragram": (96.31, 96.18, 96.58, 95.87, 96.65, 96.53, 96.77),
    },
    "Personal Attacks": {
        "counts": (94.43, 95.44, 93.80, 94.55),
        "tfidf_word": (95.23, 91.34, 95.02, 95.11),
        "tfidf_ngram": (93.26, 89.11, 93.58, 91.60),
        "tfidf_char": (93.87, 91.24, 81.01, 95.16),
        "glove": (95.60, 95.08, 95.46, 96.88, 96.98, 95.36, 95.40),
        "fasttext": (94.94, 95.34, 95.80, 95.93, 95.50, 95.10, 95.01),
        "paragram": (95.25, 95.32, 95.78, 95.12, 95.88, 94.94, 95.12),
    },
}


def nearest_corpus(*names: str) -> str:
    """Which of the paper's corpora to compare with, given a study's label and file names."""
    attacks = any(name.casefold().startswith(("attack", "insult")) for name in names)
    return "Personal Attacks" if attacks else "Toxicity"


def published_accuracy(model: Model, corpus: str) -> float:
    """From 0 to 1. For vectors that the paper did not use, the mean over its three."""
    column = list(NETWORKS if model.neural else CLASSIFIERS).index(model.learner)
    rows = VECTORS if has_other_vectors(model) else [model.inputs.casefold()]
    return fmean(_ACCURACY[corpus][row][column] for row in rows) / 100


def has_other_vectors(model: Model) -> bool:
    return model.neural and model.inputs.casefold() not in VECTORS
