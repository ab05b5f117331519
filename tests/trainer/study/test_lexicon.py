import shutil
from pathlib import Path

import nltk
import pytest
from nltk.corpus import wordnet

from benchmarks.study import plain_nltk
from hushwire.errors import HushwireError
from hushwire.parts import PartStore
from hushwire.text import paper
from hushwire.text.batch import Batch
from hushwire_trainer.members.paper.lexicon import installed, nltk_lexicon
from tests.trainer.study.samples import comments, write_nltk_data


@pytest.fixture(scope="module")
def carried(tmp_path_factory):
    """The pipeline as a worker loads it from a bundle."""
    folder = tmp_path_factory.mktemp("bundle")
    return PartStore(folder, {"text": paper.save_text(nltk_lexicon(), folder, "text")}).get("text")


def test_a_bundle_gives_the_tokens_of_plain_nltk(carried):
    texts = [*comments()[0], "", "DON'T call 911 women\tnaïve, \u212aelvin x_y \ud83d İ\0mice"]
    texts += Path(__file__).parents[3].joinpath("LICENSE").read_text().splitlines()
    assert carried.stems(Batch(texts)) == plain_nltk(texts)
    assert carried.stems(Batch(["The ugly women"])) == [["ugli", "woman"]]


def test_real_wordnet_words_and_their_plurals_get_the_tokens_of_plain_nltk(carried, real_nltk_data):
    if not real_nltk_data:
        pytest.skip("needs NLTK's stopwords and wordnet; set NLTK_DATA")
    words = sorted(wordnet.all_lemma_names())[::20]
    texts = [f"{word} {word}s {word}es {word}men" for word in words]
    with wordnet.open("noun.exc") as exceptions:
        texts += list(exceptions)
    assert carried.stems(Batch(texts)) == plain_nltk(texts)


def test_missing_data_that_cannot_be_downloaded_names_the_way_out(monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [])
    with pytest.raises(HushwireError, match=r"stopwords.*NLTK_DATA"):
        nltk_lexicon.__wrapped__()


def test_wordnet_counts_as_installed_while_zipped(tmp_path, monkeypatch):
    corpora = write_nltk_data(tmp_path) / "corpora"
    Path(shutil.make_archive(corpora / "wordnet", "zip", corpora, "wordnet")).chmod(0o600)
    shutil.rmtree(corpora / "wordnet")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    assert installed("wordnet")
