from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwire import HushwireError, Moderator

RUDE, KIND = "What a stupid, worthless moron you are.", "Thank you for the quick review."
WORDS = ["you", "are", "a", "the", "article", "stupid", "idiot", "thanks", "kill", "not", "gay"]
WORDS += ["st*pid", "1d10t", "🖕", "é", "!", "\ud83d"]
TEXTS = st.one_of(
    st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join),
    st.lists(st.sampled_from(WORDS), min_size=100, max_size=300).map(" ".join),
    st.text(st.characters(), max_size=40),
)


@given(st.lists(TEXTS, min_size=1, max_size=8), st.randoms())
def test_a_score_is_the_same_alone_in_any_batch_and_in_any_order(any_preset, texts, random):
    alone = np.vstack([any_preset.score([text]).matrix for text in texts])
    order = random.choices(range(len(texts)), k=2 * len(texts))
    together = any_preset.score([texts[row] for row in order]).matrix
    np.testing.assert_allclose(together, alone[order], atol=1e-5, rtol=0)
    assert ((alone >= 0) & (alone <= 1)).all()


@given(TEXTS)
def test_spans_lie_in_the_text_and_only_flagged_comments_have_them(moderator, text):
    verdict = moderator.check(text)
    edges = [edge for span in verdict.spans for edge in span]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)
    assert bool(verdict.spans) == verdict.flagged == bool(verdict.reason) == (verdict.priority > 0)


def test_a_verdict_says_what_and_why(any_preset):
    text = "😀 Well, you are a stüpid m0ron."
    rude, kind = any_preset.check_all([text, KIND])
    assert (rude.action, kind.action) == ("review", "allow")
    assert rude.reason == f"bullying >= {any_preset.manifest.thresholds['bullying']:g}"
    assert rude.labels == ["insult", "bullying"] and tuple(rude.scores) == any_preset.labels
    assert [text[span.start : span.end] for span in rude.spans] == ["stüpid m0ron"]
    assert rude.scores["toxic"] == pytest.approx(any_preset.score([text])["toxic"][0], abs=1e-5)


def test_only_the_doubtful_window_of_a_long_comment_goes_on():
    stage = {"members": ["table"], "bands": {"toxic": {"low": 0.1}}}
    moderator = Moderator.load(ensemble={"members": ["gru"], "cascade": [stage]})
    first, *later = moderator.judge([f"{KIND} " * 1000 + RUDE]).work.settled
    assert first > 50 and 1 <= sum(later) <= 4


def test_a_comment_has_at_most_100_spans(moderator):
    assert len(moderator.check("moron, and then " * 500).spans) == 100


def test_a_batch_longer_than_the_inner_one_keeps_its_order(moderator):
    texts = [RUDE if row % 1000 == 7 else KIND for row in range(20_000)]
    verdicts = moderator.judge(texts)
    assert np.flatnonzero(verdicts.flagged).tolist() == list(range(7, 20_000, 1000))
    np.testing.assert_array_equal(verdicts.scores.matrix, moderator.score(texts).matrix)
    assert sum(verdicts.work.settled) == len(texts)


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, pd.Series, pd.Index])
def test_any_iterable_of_strings_will_do(moderator, kind):
    assert [verdict.flagged for verdict in moderator.check_all(kind([RUDE, KIND]))] == [True, False]
    assert moderator.score(kind([RUDE, KIND])).to_frame().shape == (2, 10)


def test_no_comments_give_no_scores(any_preset):
    assert any_preset.score([])["toxic"].shape == (0,)
    assert any_preset.check_all([]) == []


def test_scores_of_a_series_line_up_with_its_frame(moderator):
    comments = pd.DataFrame({"text": [KIND, RUDE]}, index=[30, 10])
    joined = comments.join(moderator.score(comments.text).to_frame())
    assert joined.toxic[10] > 0.9 > 0.1 > joined.toxic[30]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one comment", "but got one"),
        ([KIND, None], "comment 1 is None"),
        (pd.Series([KIND, None, KIND]), "comment 1 is N"),
        ([b"bytes"], "comment 0 is bytes"),
        (pd.DataFrame({"text": [KIND]}), "Pass one column"),
    ],
)
def test_what_is_not_comments_is_refused_by_name(moderator, texts, message):
    with pytest.raises(TypeError, match=message):
        moderator.score(texts)


def test_threads_may_share_a_moderator(any_preset):
    batches = [[f"{RUDE} {n}x", KIND * n, f"w{n}rd " * n] * 20 for n in range(24)]
    expected = [any_preset.check_all(batch) for batch in batches]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(any_preset.check_all, batches)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "quick"}, 'no preset "quick". It has: fast, balanced, accurate'),
        ({"ensemble": {"members": ["bert"]}}, 'no member "bert". It has: '),
        ({"preset": "fast", "ensemble": {"members": ["table"]}}, "not both"),
        ({"threads": 0}, "threads"),
        ({"policy": {"review": {"rude": 0.5}}}, '"rude", which is no label'),
        ({"policy": {"review": {"toxic": 50}}}, "review.toxic"),
        ({"policy": {"block": ["..."]}}, "has no words"),
    ],
)
def test_a_bad_option_names_its_cause(options, message):
    with pytest.raises(HushwireError, match=message):
        Moderator.load(**options)
