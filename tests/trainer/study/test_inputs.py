import numpy as np
import pytest

from benchmarks.study import plain_vectorizer
from hushwire.members import features
from hushwire.text.batch import Batch
from hushwire.text.paper import Lexicon, PaperText
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.members.job import Job
from hushwire_trainer.members.paper import inputs as inputs_module
from hushwire_trainer.members.paper.grid import FEATURES
from hushwire_trainer.members.paper.inputs import Inputs
from tests.trainer.study.samples import comments

LEXICON = Lexicon(stop_words={"the"}, lemmas={})


def inputs_for(texts, folder, vectors=None):
    examples = Examples(texts, ("toxic",), np.zeros((len(texts), 1)), np.ones(len(texts)))
    return Inputs(Job(examples, {}, folder, 0), lambda: LEXICON, lambda *_: vectors)


def joined(texts):
    return [" ".join(stems) for stems in PaperText(LEXICON).stems(Batch(texts))]


@pytest.mark.parametrize("name", FEATURES)
def test_features_are_those_of_scikit_learn_up_to_column_order(name, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "_CHUNK_ROWS", 50)
    texts = ["", *comments()[0]]
    unseen = ["", "idiot zebra idiot idiot", *comments(60, seed=1)[0], "the"]
    inputs, vectorizer = inputs_for(texts, tmp_path), plain_vectorizer(FEATURES[name])
    plain, ours = vectorizer.fit_transform(joined(texts)), inputs.matrix(name)
    plain_unseen = vectorizer.transform(joined(unseen))
    ours_unseen = inputs.job.store.get(inputs.features(name)).matrix(Batch(unseen))
    assert ours.shape == plain.shape
    assert ours_unseen.data.all()
    expected = (plain_unseen @ plain.T).toarray()
    np.testing.assert_allclose((ours_unseen @ ours.T).toarray(), expected, atol=1e-5)


def test_stems_beyond_the_vocabulary_are_not_lumped_into_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs_module, "MOST_STEMS", 1)
    matrix = inputs_for(["cat dog", "cat eel", "cat cat"], tmp_path).matrix("counts")
    assert matrix.toarray().tolist() == [[1], [1], [2]]


def test_a_corpus_without_a_repeated_ngram_still_has_a_matrix(tmp_path):
    assert inputs_for(["cat", "dog"], tmp_path).matrix("tfidf_ngram").shape == (2, 1)


def test_a_stem_gets_the_vector_of_its_commonest_form_that_has_one(tmp_path):
    vectors = ["edit", "editing", "ugly"], np.array([[1], [2], [3]], np.float32)
    texts = ["edits edits edits editing editing edit", "ugly zebra"]
    inputs = inputs_for(texts, tmp_path, vectors)
    table, batch = inputs.job.store.get(inputs.vectors("v")), Batch(["edited ugly zebra new"])
    assert table.rows(inputs.tokens(batch).ids)[:, 0] == pytest.approx([2, 3, 0, 0])
    assert inputs.coverage("v", batch) == 0.5
