import pytest

from hushwire.errors import HushwireError
from hushwire_trainer.members.paper.grid import MODELS, VECTORS, Model
from hushwire_trainer.study.plan import plan
from hushwire_trainer.study.published import published_accuracy
from tests.trainer.study.samples import comments, write_vectors

TEXTS = comments(40)[0]


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        (TEXTS, [0] * 40, "one class only: none of its 40 comments are toxic"),
        (TEXTS, [1] * 40, "one class only: all"),
        (TEXTS, [1] * 4 + [0] * 36, "too few positives for 5 folds: 4 distinct"),
        (TEXTS, [0] * 2 + [1] * 38, "too few negatives"),
        (["idiot"] * 9 + TEXTS, [1] * 9 + [0] * 40, "too few positives for 5 folds: 1 distinct"),
        ([f"привет {n}" for n in range(40)], [0, 1] * 20, "no words in the letters a to z"),
    ],
)
def test_a_corpus_that_cannot_be_studied_is_named_with_the_cause(request_for, texts, labels, cause):
    with pytest.raises(HushwireError, match=rf"comments\.csv has {cause}"):
        plan(request_for(texts, labels))


@pytest.mark.parametrize(
    ("content", "cause"), [("idiot 1 2\nother 1\n", "is ragged"), ("mot 1 2\n", "has none of")]
)
def test_unusable_vectors_stop_the_study_before_training(request_for, tmp_path, content, cause):
    (path := tmp_path / "mine.vec").write_text(content)
    with pytest.raises(HushwireError, match=rf"mine\.vec {cause}"):
        plan(request_for(vectors={"glove": path}))


def test_without_vectors_the_classical_models_run_and_the_rest_is_explained(request_for, capsys):
    assert [model.name for model in plan(request_for()).models] == list(MODELS[:16])
    assert "hushwire fetch glove" in capsys.readouterr().err
    with pytest.raises(HushwireError, match=r"no model matches 'glove-\*'.*--vectors"):
        plan(request_for(models=["glove-*"]))


def test_three_sets_of_vectors_make_37_models_and_globs_choose_among_them(request_for, tmp_path):
    vectors = dict.fromkeys(VECTORS, write_vectors(tmp_path / "words.vec"))
    assert len(plan(request_for(vectors=vectors)).models) == 37
    chosen = plan(request_for(vectors=vectors, models=["counts-s*", "p*-gru"])).models
    assert [model.name for model in chosen] == ["counts-svm", "paragram-gru"]


def test_saved_trials_are_reused_only_for_the_same_rows_folds_and_vectors(request_for, tmp_path):
    def paths(*rows, vector_seed=0, **changes):
        vectors = {"glove": write_vectors(tmp_path / "words.vec", seed=vector_seed)}
        study = plan(request_for(*rows, vectors=vectors, **changes))
        return {study.trial_path(Model.named(name), 0) for name in ["counts-svm", "glove-cnn"]}

    first, (texts, labels) = paths(), comments()
    assert paths(models=["*-cnn"]) == first
    assert len(paths(vector_seed=1) & first) == 1
    for other in paths(seed=1), paths(folds=4), paths(["edited", *texts[1:]], labels):
        assert not other & first


def test_other_vectors_stand_beside_the_mean_of_the_papers():
    assert published_accuracy(Model.named("glove-bigru"), "Personal Attacks") == pytest.approx(
        0.9698
    )
    assert published_accuracy(Model.named("mine-bigru"), "Toxicity") == pytest.approx(0.9637)
