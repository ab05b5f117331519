"""The study's models, as the product of a few small tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

from hushwire.errors import HushwireError
from hushwire_trainer.recipe import PAPER_ENCODERS, NetworkSettings


@dataclass(frozen=True)
class FeatureSet:
    unit: Literal["stems", "characters"]
    sizes: tuple[int, int]
    tfidf: bool = True
    fewest_comments: int = 2
    most_columns: int = 50_000


@dataclass(frozen=True)
class Classifier:
    path: str
    settings: dict[str, Any] = field(default_factory=dict)

    def build(self, seed: int) -> Any:
        module, _, name = self.path.rpartition(".")
        model = getattr(import_module(module), name)(**self.settings)
        return model.set_params(random_state=seed) if hasattr(model, "random_state") else model


FEATURES = {
    "counts": FeatureSet("stems", (1, 1), tfidf=False),
    "tfidf_word": FeatureSet("stems", (1, 1)),
    "tfidf_ngram": FeatureSet("stems", (2, 3)),
    "tfidf_char": FeatureSet("characters", (2, 3)),
}
CLASSIFIERS = {
    "xgboost": Classifier(
        "xgboost.XGBClassifier", {"n_estimators": 200, "max_bin": 16, "colsample_bytree": 0.5}
    ),
    "naive_bayes": Classifier("sklearn.naive_bayes.MultinomialNB"),
    "svm": Classifier("sklearn.svm.LinearSVC", {"C": 0.5, "dual": True, "max_iter": 2000}),
    "logistic": Classifier(
        "sklearn.linear_model.LogisticRegression", {"C": 4.0, "solver": "liblinear"}
    ),
}
VECTORS = ("glove", "fasttext", "paragram")
# The paper gives no learning rate. Adam's usual one, falling to zero, beats a constant one.
NETWORKS: dict[str, NetworkSettings] = {
    encoder: NetworkSettings(encoder=encoder, decay=True) for encoder in PAPER_ENCODERS
}
WINDOW = 30
"""A network reads this many stems, from the start of a comment."""
MOST_STEMS = 100_000


def model_names(vectors: Iterable[str]) -> tuple[str, ...]:
    """The classical models, then the networks over each of the named vectors."""
    return (
        *(f"{features}-{classifier}" for features in FEATURES for classifier in CLASSIFIERS),
        *(f"{name}-{network}" for name in vectors for network in NETWORKS),
    )


MODELS = model_names(VECTORS)


@dataclass(frozen=True)
class Model:
    """One cell of the grid: features and a classifier, or vectors and a network."""

    inputs: str
    learner: str

    @classmethod
    def named(cls, name: str) -> "Model":
        inputs, _, learner = name.rpartition("-")
        if not (inputs and learner in NETWORKS) and name not in MODELS:
            raise HushwireError(
                f'the study has no model "{name}". Join one of {", ".join(FEATURES)} to one of '
                f"{', '.join(CLASSIFIERS)}, as in tfidf_word-svm; or the name of your vectors to "
                f"one of {', '.join(NETWORKS)}, as in glove-bigru."
            )
        return cls(inputs, learner)

    @property
    def name(self) -> str:
        return f"{self.inputs}-{self.learner}"

    @property
    def neural(self) -> bool:
        return self.learner in NETWORKS

    @property
    def settings(self) -> str:
        """Everything in these tables that bears on the model's results."""
        if self.neural:
            return repr(
                (MOST_STEMS, WINDOW, NETWORKS[self.learner].model_dump(exclude_defaults=True))
            )
        return repr((MOST_STEMS, FEATURES[self.inputs], CLASSIFIERS[self.learner]))
