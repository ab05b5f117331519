"""Priority, reasons, and the labels that phrases give."""

import numpy as np
import pytest

from hushwire import Moderator, Policy
from hushwire.errors import HushwireError
from hushwire.policy.rulebook import Rulebook
from hushwire.telemetry.metrics import Metrics
from tests.bundle.test_bundle import FORMAT_2
from tests.policy.test_policy import KIND, RUDE, under

THREAT, SWEARING = "i will kill you", "holy shit that was fucking amazing"
FOREIGN = "Спасибо, теперь всё работает."
GRAVEST_FIRST = [
    "harm_urging", "threat", "distress", "sexual", "identity_hate", "bullying", "spam",
    "severe_toxic", "insult", "toxic", "obscene",
]  # fmt: skip


def labelled(phrase, label):
    return {"phrase": phrase, "label": label}


def test_danger_comes_first_and_a_threat_is_called_a_threat(any_preset):
    texts = [THREAT, RUDE, SWEARING, FOREIGN, KIND]
    verdicts = under(any_preset, unreadable="review", review={"toxic": 0.4}).check_all(texts)
    threat, insult, swearing, foreign, kind = (verdict.priority for verdict in verdicts)
    assert 1 >= threat > insult > swearing > foreign > kind == 0
    assert verdicts[0].reason.startswith("threat >= ")


def test_a_label_that_only_just_passed_outranks_every_milder_one_that_is_certain():
    labels = sorted(GRAVEST_FIRST)
    book = Rulebook(Policy(), labels, dict.fromkeys(labels, 0.01), None)
    rows = [
        {label: score} | dict.fromkeys(GRAVEST_FIRST[at + 1 :], 1)
        for at, label in enumerate(GRAVEST_FIRST)
        for score in (1, 0.01)
    ]
    scores = np.array([[row.get(label, 0) for label in labels] for row in rows], np.float32)
    rules = book.rules_for(None, len(rows))
    rulings = book.decide(scores, book.crossed(scores, rules), np.zeros(len(rows), bool), {}, rules)
    assert (np.diff([1.001, *rulings.priority, 0]) < 0).all()
    reasons = book.reasons(scores, rulings.actions, [None] * len(rows), rules)
    assert reasons == [f"{label} >= 0.01" for label in GRAVEST_FIRST for _ in range(2)]


@pytest.mark.parametrize(
    ("rules", "action", "reason"),
    [
        ({"block": ["you"], "review": {"threat": 0.25}}, "review", "threat >= 0.25"),
        ({"block": ["you"], "block_action": "remove"}, "remove", 'blocked phrase "you"'),
        ({"remove": {"toxic": 0.5}}, "remove", "toxic >= 0.5"),
        ({"remove": {"toxic": 0.5, "threat": 0.3}}, "remove", "threat >= 0.3"),
        ({"remove": {"toxic": 0.5}, "block": ["you"]}, "remove", "toxic >= 0.5"),
    ],
)
def test_a_removal_names_a_rule_that_removes_and_keeps_its_priority(
    moderator, rules, action, reason
):
    verdict = under(moderator, **rules).check(THREAT)
    assert (verdict.action, verdict.reason) == (action, reason)
    assert verdict.priority > 0.9


def test_a_phrase_gives_its_label_even_if_the_model_lacks_it():
    moderator = Moderator.load(FORMAT_2, ensemble={"members": ["table"]})
    block = ["zorblax", labelled("your address", "threat"), labelled("log off", "harm_urging")]
    judge = under(moderator, review={"toxic": "off"}, communities={"kids": {"block": block}})
    texts = ["Zorblax has your address.", "I have your address, so log off.", "zorblax", "log off"]
    verdicts = judge.judge(texts, ["kids", "kids", "kids", None])
    assert [(v.labels, v.priority, v.reason) for v in verdicts.select(np.arange(4))] == [
        (["threat"], 0.95, 'threat: blocked phrase "your address"'),
        (["harm_urging", "threat"], 1, 'harm_urging: blocked phrase "log off"'),
        ([], 0.5, 'blocked phrase "zorblax"'),
        ([], 0, None),
    ]
    metrics = Metrics()
    metrics.serving(judge)
    metrics.judged(verdicts)
    flags = {key[1]: n for key, n in metrics.snapshot().items() if key[0] == "hushwire_flags_total"}
    assert (flags["threat", "review"], flags["harm_urging", "review"]) == (2, 1)
    assert flags["harm_urging", "remove"] == 0


def test_a_misspelt_label_is_refused(moderator):
    with pytest.raises(HushwireError, match=r'unknown label "distres"\. Choose .* distress'):
        under(moderator, block=[labelled("help me", "distres")])


def test_a_distress_phrase_never_removes_and_excuses_no_other(moderator):
    block = ["so alone", labelled("so alone", "distress"), "zorblax"]
    judge = under(moderator, block=block, block_action="remove")
    verdicts = judge.check_all(["I feel so alone.", "I feel so alone. Join zorblax."])
    assert [(verdict.action, verdict.reason, verdict.labels) for verdict in verdicts] == [
        ("review", 'distress: blocked phrase "so alone"', ["distress"]),
        ("remove", 'blocked phrase "zorblax"', ["distress"]),
    ]


def test_distress_is_reviewed_and_abuse_beside_it_is_still_removed(moderator):
    caring = under(moderator, remove={"distress": "off", "bullying": 0.8})
    hurt = "Everyone at school picks on me and I cry myself to sleep every night. "
    alone, lashing_out = caring.check_all([hurt, hurt * 4 + RUDE])
    assert (alone.action, alone.labels) == ("review", ["distress"])
    assert (lashing_out.action, lashing_out.reason) == ("remove", "bullying >= 0.8")
    assert "distress" in lashing_out.labels


def test_only_a_label_on_a_phrase_changes_the_digest():
    assert Policy(block=["kys"], remove={"threat": 0.9}).digest == "de3e2c"
    digests = {Policy(block=[labelled("kys", label)]).digest for label in ("threat", "insult")}
    assert len(digests | {Policy(block=["kys"]).digest}) == 3
