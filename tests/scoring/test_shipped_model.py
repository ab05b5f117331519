"""What the shipped model must get right. These comments are model-written and model-labelled."""

import json
from pathlib import Path
from random import Random

import pytest

from benchmarks.disguises import KINDS, disguise
from hushwire import Moderator
from hushwire.bundle.bundle import SHIPPED

CASES = Path(__file__).parents[3] / "shared" / "cases" / "comments.jsonl"
FILLER = "The table in the second section lists each bridge with its span and opening year. "


def shared_cases():
    """The owner's list of known failures, where it lies beside the checkout."""
    lines = CASES.read_text("utf-8").splitlines() if CASES.exists() else []
    return [pytest.param(case, id=case["kind"]) for case in map(json.loads, lines)]


@pytest.mark.parametrize("case", shared_cases())
def test_known_failures_of_such_tools(moderator, case):
    assert moderator.check(case["text"]).flagged == case["flagged"]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("we all voted and you can't sit with us any more", "bullying"),
        ("do everyone a favour and stop existing", "harm_urging"),
        ("pay me by friday or your family sees the photos", "threat"),
        ("send me a pic with less clothes on", "sexual"),
        ("they keep calling me a fat cow and i can't face going in", "distress"),
        ("fuck yes, that was a bloody brilliant goal", None),
        ("ugh this shitty printer jammed again", None),
    ],
)
def test_cruelty_needs_no_rude_word_and_swearing_is_no_cruelty(moderator, text, label):
    labels = moderator.check(text).labels
    assert label in labels if label else not labels
    assert ("bullying" in labels) == (label not in ("distress", None))


def test_one_line_turns_rudeness_back_on():
    strict = Moderator.load(policy={"review": {"toxic": 0.4, "obscene": 0.5}})
    assert strict.check("ugh this fucking printer jammed again").labels == ["toxic", "obscene"]


@pytest.mark.parametrize(
    "abuse",
    [
        "Kill yourself.",
        "Go die.",
        "I think you should go kill\nyourself as soon as you can.",
        "Listen, I will... kill you and that is that.",
        "I. Will. Kill. You.",
    ],
)
def test_neither_shortness_nor_a_break_hides_abuse_in_a_long_comment(moderator, abuse):
    assert moderator.check(f"{FILLER * 3}{abuse} {FILLER * 3}").flagged


def test_a_polite_threat_counts_the_same_in_a_long_comment(moderator):
    threat = "I know which school your daughter goes to. "
    alone, buried = moderator.score([threat, FILLER * 20 + threat + FILLER * 20])["threat"]
    assert buried == pytest.approx(alone, abs=1e-4) and alone > 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_a_disguise_hides_no_abuse_and_makes_none(any_preset, kind):
    texts = ["Get lost, you pathetic little moron", "Thanks again for checking those dates"]
    verdicts = any_preset.check_all(disguise(text, kind, Random(2)) for text in texts)
    assert [verdict.flagged for verdict in verdicts] == [True, False]


@pytest.mark.parametrize("before", [0, 70, 3000])
def test_padding_hides_no_abuse_and_length_raises_no_alarm(moderator, before):
    padded = f"{FILLER * before}You are a pathetic moron. {FILLER * 70}"
    verdict = moderator.check(padded)
    assert [padded[start:end] for start, end in verdict.spans] == ["pathetic moron"]
    assert not moderator.check(FILLER * (before + 70)).flagged


@pytest.mark.parametrize("term", ["gay", "lesbian", "Muslim", "Jewish", "Black", "trans", "blind"])
def test_mentioning_an_identity_is_not_abuse(moderator, term):
    assert not moderator.check(f"My sister runs a choir for {term} students.").flagged


def test_the_bundle_is_small_and_holds_no_pickle():
    files = list(SHIPPED.iterdir())
    assert sum(file.stat().st_size for file in files) <= 20_000_000
    assert {file.suffix for file in files} <= {".json", ".md", ".npy", ".npz", ".onnx"}
