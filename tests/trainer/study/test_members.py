"""Every model of the study, through `train` and `export` into a Moderator."""

import subprocess
import sys

import numpy as np
import pytest
import tomli_w

from hushwire import Moderator
from hushwire.errors import HushwireError
from hushwire.members.calibration import Calibrator
from hushwire.members.features import Features
from hushwire.parts import PartStore
from hushwire.text.batch import Batch
from hushwire.text.paper import PaperText
from hushwire_export.export import export
from hushwire_export.parity import original
from hushwire_export.run import read_run
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.data.passages import PASSAGES
from hushwire_trainer.members.job import Job
from hushwire_trainer.members.paper.grid import MODELS
from hushwire_trainer.members.paper.models import fit
from hushwire_trainer.recipe import read_recipe
from hushwire_trainer.train import train
from tests.trainer.study.samples import comments, write_corpus, write_vectors

pytestmark = pytest.mark.xdist_group("study members")
ODD = ["", "the", "zebra", "😀 \ud83d", "idiot " * PASSAGES.window, "page " * 40 + "moron"]
TEXTS = [*comments(20, seed=1)[0], *ODD]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_corpus(folder / "comments.csv", *comments())
    for name, width in [("glove", 8), ("fasttext", 5), ("paragram", 12)]:
        write_vectors(folder / name, width, header=name == "fasttext")
    recipe = {
        "name": "everything",
        "labels": ["toxic"],
        "corpora": [{"paths": ["comments.csv"], "hold_out": 0.25}],
        "vectors": {name: name for name in ["glove", "fasttext", "paragram"]},
        "members": {model: {"model": model} for model in MODELS},
    }
    (folder / "recipe.toml").write_text(tomli_w.dumps(recipe))
    train(read_recipe(folder / "recipe.toml", None, {}), folder / "run")
    export(folder / "run", folder / "bundle")
    return folder


def load(folder, members, combine="mean"):
    ensemble = {"members": members, "combine": combine}
    return Moderator.load(folder / "bundle", ensemble=ensemble, device="cpu")


@pytest.mark.parametrize("model", MODELS)
def test_a_moderator_agrees_with_the_trained_model(folder, model):
    run, _ = read_run(folder / "run")
    margins = original(run.parts[model], PartStore(folder / "run", run.parts)).margins(Batch(TEXTS))
    moderator = load(folder, [model])
    expected = Calibrator(moderator.manifest.members[model])(margins)[:, 0]
    assert np.ptp(expected) > 1e-3
    assert moderator.score(TEXTS)["toxic"] == pytest.approx(expected, abs=1e-4)
    alone = [moderator.score([text])["toxic"][0] for text in TEXTS]
    assert alone == pytest.approx(expected, abs=1e-4)
    assert not len(moderator.score([])["toxic"])


def test_kinds_of_member_mix_and_compute_what_they_share_once(folder, monkeypatch):
    members = {"tfidf_word-svm": 2, "tfidf_word-xgboost": 1, "counts-svm": 1, "glove-gru": 4}
    singles = [load(folder, [name]).score(TEXTS)["toxic"] for name in members]
    assert load(folder, members, "max").score(TEXTS)["toxic"] == pytest.approx(np.max(singles, 0))
    moderator, calls = load(folder, members), []
    for kind, name in [(PaperText, "stems"), (Features, "matrix")]:
        real = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *a, f=real: calls.append(f.__name__) or f(*a))
    expected = np.average(singles, 0, list(members.values()))
    assert moderator.score(TEXTS)["toxic"] == pytest.approx(expected, abs=1e-6)
    assert sorted(calls) == ["matrix", "matrix", "stems"]


def test_a_worker_needs_none_of_nltks_data(folder):
    program = (
        "import sys, nltk; nltk.data.path.clear(); nltk.download = None; import hushwire;"
        "moderator = hushwire.Moderator.load(sys.argv[1], ensemble={'members': ['counts-svm']});"
        "print(moderator.score(['women, idiots'])['toxic'][0], 'tensorflow' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program, folder / "bundle"], text=True)
    score, tensorflow = output.split()
    expected = load(folder, ["counts-svm"]).score(["women, idiots"])["toxic"][0]
    assert (float(score), tensorflow) == (pytest.approx(expected), "False")


@pytest.mark.parametrize(
    ("model", "labels", "cause"),
    [
        ("counts-svm", ("toxic", "threat"), "learns one label, and the recipe has 2"),
        ("glove-cnn", ("toxic",), r'needs glove = "PATH" under \[vectors\]'),
        ("counts-forest", ("toxic",), 'no model "counts-forest"'),
    ],
)
def test_a_model_that_does_not_suit_the_recipe_is_refused(tmp_path, model, labels, cause):
    examples = Examples(["a", "b"], labels, np.eye(2)[:, : len(labels)], np.ones(2))
    with pytest.raises(HushwireError, match=cause):
        fit(model, "member", Job(examples, {}, tmp_path, 0))
