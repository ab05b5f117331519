import csv
from pathlib import Path

import numpy as np
import pytest

from hushwire import Moderator, Policy
from hushwire.policy.rules import REMOVE
from hushwire.text import vocabulary
from tests.bundles import variant

ROOT = Path(__file__).parents[2]
MIXED = ROOT / "tests" / "bundle" / "format_2"
BURIED = "The second paragraph repeats the first. " * 40 + "You are a worthless moron."


@pytest.fixture(scope="module")
def texts():
    with (ROOT / "recipes" / "written" / "en.csv").open(encoding="utf-8", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)][:3000]


@pytest.mark.parametrize("member", ["tfidf_word-svm", "counts-naive_bayes", "glove-cnn"])
def test_an_ensemble_with_a_model_of_the_study_still_judges_by_passage(member):
    moderator = Moderator.load(MIXED, ensemble={"members": ["table", member]})
    padding, abuse = "Please review the article history. " * 200, "Shut mouth stupid ugly moron. "
    padded, clean = moderator.score([padding + abuse * 5 + padding, padding * 2])["toxic"]
    assert padded > 0.6 and clean < 0.3


def test_the_manifest_decides_how_comments_are_cut(moderator, tmp_path):
    rule = moderator.manifest.passages.model_dump() | {"short_sentence": 30}
    other = Moderator.load(variant(tmp_path / "other", passages=rule))
    usual, joined = (sum(m.judge([BURIED]).work.settled) for m in (moderator, other))
    assert joined > usual > 1


def test_a_comment_is_read_once_for_its_scores_and_its_spans(moderator, monkeypatch):
    split, calls = vocabulary.split, []
    monkeypatch.setattr(vocabulary, "split", lambda *given: calls.append(1) or split(*given))
    (span,) = moderator.check(BURIED).spans
    assert BURIED[span.start : span.end].endswith("moron") and len(calls) == 1


@pytest.mark.parametrize("threshold", [0.05, 0.2, 0.5, 0.8, 0.95, 0.99])
def test_the_cascade_keeps_the_flags_of_the_full_blend_at_any_threshold(
    moderator, texts, threshold
):
    strict = moderator.with_policy(Policy(review=dict.fromkeys(moderator.labels, threshold)))
    wanted, found = (m.judge(texts).crossed for m in (strict.without_cascade(), strict))
    assert (wanted & found).sum() >= 0.97 * wanted.sum() > 0


def test_only_the_last_stage_removes(moderator, texts):
    strict = moderator.with_policy(Policy(remove={"toxic": 0.9}))
    full, found = (m.judge(texts).actions == REMOVE for m in (strict.without_cascade(), strict))
    assert not (found & ~full).any()
    assert ((moderator.score(texts)["toxic"] >= 0.9) & ~full).any()


def test_thresholds_change_neither_scores_nor_the_verdicts_of_other_communities(moderator, texts):
    usual = moderator.score(texts).matrix
    strict = moderator.with_policy(Policy(review={"toxic": 0.05}))
    np.testing.assert_array_equal(strict.score(texts).matrix, usual)
    np.testing.assert_array_equal(strict.with_bundle_bands().judge(texts).scores.matrix, usual)
    widened = strict.judge(texts).scores.matrix
    assert (widened != usual).any()

    kids = moderator.with_policy(Policy(communities={"kids": {"review": {"toxic": 0.05}}}))
    found = kids.judge(texts, ["kids", None] * (len(texts) // 2) + [None] * (len(texts) % 2))
    np.testing.assert_allclose(found.scores.matrix[:-1:2], widened[:-1:2], atol=1e-5)
    np.testing.assert_allclose(found.scores.matrix[1::2], usual[1::2], atol=1e-5)
