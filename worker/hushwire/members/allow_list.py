"""Opens a joblib file, which is code, only if it names nothing but what the trainer writes."""

import io
import pickle
from pathlib import Path
from typing import Any

from joblib.numpy_pickle import NumpyArrayWrapper, NumpyUnpickler

from hushwire.errors import HushwireError

ESTIMATORS = {
    "sklearn.linear_model._logistic.LogisticRegression",
    "sklearn.naive_bayes.MultinomialNB",
    "sklearn.svm._classes.LinearSVC",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
}
_NUMBERS = {"builtins.bytearray", "numpy.dtype", "numpy._core.multiarray.scalar"}


def load_estimator(path: Path) -> Any:
    content = path.read_bytes()
    try:
        # The rehearsal reads to the end with no estimator, so a refusal comes before any runs.
        _Unpickler(content, rehearsal=True).load()
        estimator = _Unpickler(content, rehearsal=False).load()
    except _ForeignError as error:
        raise HushwireError(
            f"{path} is refused: it holds {error}, which Hushwire's trainer never writes."
        ) from None
    except Exception as error:
        raise HushwireError(
            f"{path} is refused: it is damaged, compressed or no joblib file ({error!r:.100})."
        ) from error
    if f"{type(estimator).__module__}.{type(estimator).__name__}" not in ESTIMATORS:
        raise HushwireError(f"{path} is refused: it holds no estimator.")
    return estimator


class _ForeignError(Exception):
    pass


class _Inert:
    """Stands in for a class, and takes no arguments."""

    def __setstate__(self, state: object) -> None:
        pass


class _NumberArray(NumpyArrayWrapper):  # type: ignore[misc]
    def read_array(self, *arguments: Any) -> Any:
        # joblib would read these with an unpickler of its own.
        if self.dtype.hasobject:
            raise _ForeignError("an array of objects")
        return super().read_array(*arguments)


class _Unpickler(NumpyUnpickler):  # type: ignore[misc]
    def __init__(self, content: bytes, rehearsal: bool) -> None:
        super().__init__("", io.BytesIO(content), ensure_native_byte_order=True)
        self._rehearsal = rehearsal

    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module}.{name}"
        if full_name == "joblib.numpy_pickle.NumpyArrayWrapper":
            return _NumberArray
        # joblib only mentions ndarray. Called, it could make an array of arbitrary pointers.
        if full_name == "numpy.ndarray" or (self._rehearsal and full_name in ESTIMATORS):
            return _Inert
        if full_name not in ESTIMATORS | _NUMBERS:
            raise _ForeignError(f"{full_name!r:.100}")
        return super().find_class(module, name)

    def load_build(self) -> None:
        # Given a class in place of an instance, pickle would rewrite it for the whole process.
        if callable(self.stack[-2]):
            raise _ForeignError("a change to a class")
        super().load_build()

    dispatch = {**NumpyUnpickler.dispatch, pickle.BUILD[0]: load_build}
