import nltk
import pytest

from hushwire.files.table import ReadOptions
from hushwire_trainer.members.paper.lexicon import installed
from hushwire_trainer.study.plan import Request
from tests.trainer.study.samples import comments, write_corpus, write_nltk_data


@pytest.fixture(scope="session")
def small_nltk_data(tmp_path_factory):
    return write_nltk_data(tmp_path_factory.mktemp("nltk_data"))


@pytest.fixture(scope="session", autouse=True)
def real_nltk_data(small_nltk_data):
    """Whether NLTK's real data is installed. If not, a miniature stands in. Nothing downloads."""
    real = installed("stopwords") and installed("wordnet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk, "download", lambda *_, **__: False)
        if not real:
            patch.setattr(nltk.data, "path", [str(small_nltk_data)])
        yield real


@pytest.fixture
def request_for(tmp_path):
    def build(texts=None, labels=None, **changes):
        rows = comments() if texts is None else (texts, labels)
        defaults = {
            "paths": [write_corpus(tmp_path / "comments.csv", *rows)],
            "out": tmp_path / "out",
            "label": "toxic",
            "where": {},
            "options": ReadOptions(),
            "vectors": {},
            "models": [],
            "folds": 5,
            "seed": 0,
        }
        return Request(**defaults | changes)

    return build
