from itertools import pairwise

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


STORE = Bundle().store
SENTENCES = PassageRule(window=6, overlap=2, short_sentence=3)
GAPS = [" ", " ", " ", ", ", ". ", "? ", ".", "\n", '." ', "... "]


def sentence_oracle(words, gaps):
    pieces, sure = [[]], []
    for word, gap, following in zip(words, gaps, [*words[1:], ""], strict=False):
        pieces[-1].append(word.lower())
        if following and len(words) > 6 and gap not in (" ", ", ", "."):
            pieces.append([])
            sure.append(gap not in ("\n", "... ") and following.istitle())
    found, covered = [], 0
    for at, piece in enumerate(pieces):
        found.append(piece)
        ahead, run = pieces[at + 1 : covered], [piece]
        if len(ahead) > 1 and sum(map(len, ahead)) >= 3:
            continue
        for (before, after), is_sure in zip(pairwise(pieces[at:]), sure[at:], strict=True):
            enough = len(run) > 1 and sum(map(len, run)) >= 6
            if enough or (is_sure and max(len(before), len(after)) >= 3):
                break
            run.append(after)
        if len(run) > 1:
            found.append([word for each in run for word in each])
            covered = at + len(run)
    firsts = ([*range(0, len(piece) - 6, 4), max(len(piece) - 6, 0)] for piece in found)
    return [p[at : at + 6] for p, own in zip(found, firsts, strict=True) for at in own]


@given(
    st.lists(
        st.lists(st.tuples(*map(st.sampled_from, ([*WORDS, "The", "Fool"], GAPS))), max_size=40),
        max_size=4,
    )
)
def test_sentences_agree_with_plain_python(comments):
    reader, texts = STORE.get("vocabulary"), ["".join(map("".join, pairs)) for pairs in comments]
    passages = cut(reader.read(texts), SENTENCES, STORE.get("blame"))
    tokens = passages.batch.shared(reader.tokens)
    for row, pairs in enumerate(comments):
        words, gaps = [word.replace("é", "e") for word, _ in pairs], [gap for _, gap in pairs]
        found = [tokens.row(at) for at in np.flatnonzero(passages.owners == row)]
        assert [[reader.words[id_] for id_ in ids] for ids in found] == sentence_oracle(words, gaps)


def test_an_exclamation_ends_a_sentence_and_every_passage_counts_in_full():
    reading = STORE.get("vocabulary").read(["one two three!! Four five six seven"])
    passages = cut(reading, SENTENCES, STORE.get("blame"))
    assert passages.batch.texts == ["one two three!", "Four five six seven"]
    assert passages.worst(np.float32([[0.25], [0.5]])).tolist() == [[0.5]]


def test_a_rule_that_cannot_be_followed_is_refused():
    with pytest.raises(ValueError, match="too long for the window"):
        PassageRule(**dict(RULE) | {"overlap": 12})


def test_a_label_in_context_is_softened_by_other_passages_unless_it_is_certain():
    reading = STORE.get("vocabulary").read(["one two three. Four five six seven", "short"])
    passages = cut(reading, SENTENCES, STORE.get("blame"))
    scores = np.float32([[0.5, 0.5, 1], [0.5, 0.5, 0.5], [0, 0, 0]])
    assert passages.worst(scores, [1, 2], 3).tolist() == [[0.5, 0.28125, 1], [0.5, 0.5, 0.5]]
