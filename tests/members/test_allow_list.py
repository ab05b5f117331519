import os

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from hushwire.errors import HushwireError
from hushwire.members.allow_list import load_estimator


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def fitted(**attributes):
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    vars(model).update(attributes)
    return model


def saved(content, folder, **options):
    joblib.dump(content, folder / "member.joblib", **options)
    return folder / "member.joblib"


def test_what_the_trainer_writes_is_loaded(tmp_path):
    assert load_estimator(saved(fitted(), tmp_path)).coef_ == fitted().coef_


@pytest.mark.parametrize("compress", [0, 3])
@pytest.mark.parametrize(
    "hide", [lambda x: x, lambda x: fitted(extra=x), lambda x: fitted(extra=np.array([x]))]
)
def test_foreign_code_is_refused_and_never_runs(tmp_path, hide, compress):
    path = saved(hide(MakesFolder(tmp_path / "ran")), tmp_path, compress=compress)
    with pytest.raises(HushwireError, match=r"member\.joblib is refused"):
        load_estimator(path)
    assert not (tmp_path / "ran").exists()
    joblib.load(path)
    assert (tmp_path / "ran").exists()


def test_not_even_the_allowed_part_of_a_refused_file_runs(tmp_path, monkeypatch):
    path = saved([fitted(), DecisionTreeClassifier()], tmp_path)
    restored = []
    monkeypatch.setattr(LogisticRegression, "__setstate__", lambda *_: restored.append(1))
    with pytest.raises(HushwireError, match="DecisionTreeClassifier"):
        load_estimator(path)
    assert not restored


def test_a_file_cannot_rewrite_an_allowed_class(tmp_path):
    path = tmp_path / "member.joblib"
    path.write_bytes(b"csklearn.naive_bayes\nMultinomialNB\n(N(Vchanged\nI1\ndtb.")
    with pytest.raises(HushwireError, match="a change to a class"):
        load_estimator(path)


def test_a_cut_file_and_one_without_an_estimator_are_refused(tmp_path):
    with pytest.raises(HushwireError, match="no estimator"):
        load_estimator(saved({"a": np.ones(3)}, tmp_path))
    path = saved(fitted(), tmp_path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(HushwireError, match="damaged"):
        load_estimator(path)
