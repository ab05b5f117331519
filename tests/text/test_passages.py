import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwire.bundle.bundle import Bundle
from hushwire.text.passages import PassageRule, cut

RULE = PassageRule(window=12, overlap=3, excerpt=5, nearness=(1, 3, 1), full_weight_from=48)
WORDS = ["the", "page", "café", "fool", "idiot"]
COMMENTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=60), max_size=4)


@pytest.fixture(scope="module")
def passages_of():
    reader = Bundle().store.get("vocabulary")
    blame = np.zeros(len(reader), np.uint8)
    blame[[reader.words.index("fool"), reader.words.index("idiot")]] = 10, 20
    return lambda texts: cut(reader.read(texts), RULE, blame)


def oracle(words):
    """Each passage's words, with the power that discounts it."""
    if len(words) <= 12:
        return [(words, 1)]
    passages = []
    for start in [*range(0, len(words) - 12, 9), len(words) - 12]:
        window = words[start : start + 12]
        heat = [0, *({"fool": 100, "idiot": 400}.get(word, 0) for word in window), 0]
        middle = max(range(12), key=lambda at: (heat[at] + 3 * heat[at + 1] + heat[at + 2], at))
        first = min(max(middle - 2, 0), 7)
        passages += (window, 1), (window[first : first + 5], max(48 / len(words), 1) ** 0.5)
    return passages


@given(COMMENTS)
def test_passages_and_the_worst_of_them_agree_with_plain_python(passages_of, comments):
    passages = passages_of([" ".join(words) for words in comments])
    found = [text.split() for text in passages.batch.texts]
    shares = np.float32([[words.count("idiot") / (1 + len(words))] for words in found])
    shares = shares.reshape(-1, 1)
    deciding, worst = passages.deciding(shares).texts, passages.worst(shares.copy())
    for row, words in enumerate(comments):
        expected = oracle(words)
        assert [found[at] for at in np.flatnonzero(passages.owners == row)] == [
            own for own, _ in expected
        ]
        scores = [(own.count("idiot") / (1 + len(own))) ** power for own, power in expected]
        assert worst[row, 0] == pytest.approx(max(scores), abs=1e-6)
        best = [own for (own, _), s in zip(expected, scores, strict=True) if s > max(scores) - 1e-6]
        assert deciding[row].split() in best


def test_a_passage_has_the_text_that_its_words_were_read_from(passages_of):
    short, long = "  (the p4ge) ", "« " + "the page, " * 8 + "SO VERY \ud83d l o s e r »"
    texts = passages_of([short, long]).batch.texts
    assert texts[0] == short
    assert texts[1] == "« " + "the page, " * 5 + "the page"
    assert texts[3].endswith("the page, SO VERY \ud83d l o s e r »")


def test_a_rule_that_cannot_be_followed_is_refused():
    with pytest.raises(ValueError, match="too long for the window"):
        PassageRule(**dict(RULE) | {"overlap": 12})
