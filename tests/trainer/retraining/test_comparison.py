from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from hushwire import Policy
from hushwire.scoring.verdicts import Scores
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.retraining import paired
from hushwire_trainer.retraining.comparison import compare
from hushwire_trainer.retraining.paired import Evidence, Flags

LABELS = ("toxic", "threat")
ROWS = np.arange(3000)
TEXTS = [["plain", "a gay man", "plain", "a muslim", "a canadian"][row % 5] for row in ROWS]
TRUTH = np.column_stack([ROWS < 1000, ROWS < 200]).astype(np.float32)
GOOD = 0.05 + 0.9 * TRUTH


def scoring(scores, labels, policy):
    """Stands in for a Moderator whose scores are given."""
    crossed = (scores >= 0.5) & [policy.get("review", {}).get(x) != "off" for x in labels]
    flagged = crossed.any(axis=1)
    verdicts = SimpleNamespace(
        scores=Scores(labels, scores), crossed=crossed, flagged=flagged, actions=flagged * 1
    )
    manifest = SimpleNamespace(thresholds=dict.fromkeys(labels, 0.5))
    return SimpleNamespace(
        labels=labels, manifest=manifest, policy=Policy(**policy), judge=lambda *_: verdicts
    )


def faults(old, new, truth=TRUTH, labels=LABELS, **policy):
    test = Examples(TEXTS, labels, truth, np.ones(len(TEXTS)))
    lines = compare(scoring(old, labels, policy), scoring(new, labels, policy), test).lines
    return {(line.group, line.rule, name) for line in lines for name in line.worse}


def changed(scores, rows, column, value):
    scores = scores.copy()
    scores[rows, column] = value
    return scores


def test_an_equally_good_candidate_is_seldom_refused_however_much_is_compared():
    random = np.random.default_rng(0)
    policy = {"remove": {"toxic": 0.8, "threat": 0.7}}

    def noisy():
        return GOOD + random.normal(0, 0.3, GOOD.shape)

    assert sum(bool(faults(noisy(), noisy(), **policy)) for _ in range(30)) <= 3


def test_more_flags_that_are_right_are_no_fault():
    timid = changed(GOOD, slice(300, 900), 0, 0.1)
    assert not faults(timid, GOOD)
    assert ("all comments", "toxic >= 0.5", "recall") in faults(GOOD, timid)


def test_harm_to_one_group_is_found_though_the_totals_improve():
    old = changed(GOOD, (ROWS >= 1000) & (ROWS < 1500) & (ROWS % 5 == 0), 0, 0.9)
    new = changed(GOOD, (ROWS >= 1000) & (ROWS < 1100) & (ROWS % 5 == 1), 0, 0.9)
    found = faults(old, new)
    assert {group for group, *_ in found} == {"sexuality"}
    assert {name for *_, name in found} == {"precision", "volume"}


def test_a_change_counts_only_at_a_threshold_that_the_operator_has():
    softer = GOOD.clip(0, 0.7)
    assert not faults(GOOD, softer)
    found = faults(GOOD, softer, communities={"kids": {"remove": {"threat": 0.9}}})
    assert {rule for _, rule, _ in found} == {"threat >= 0.9"}


def test_a_label_that_the_test_set_lacks_may_not_vanish_or_hit_clean_comments():
    truth = changed(TRUTH, ROWS, 1, np.nan)
    assert not faults(GOOD, changed(GOOD, slice(0, 40), 1, 0.1), truth)
    for new, name in [
        (changed(GOOD, ROWS, 1, 0.1), "unlabelled volume"),
        (changed(GOOD, slice(2000, 2030), 1, 0.9), "volume"),
    ]:
        assert ("all comments", "threat >= 0.5", name) in faults(GOOD, new, truth)


@pytest.mark.parametrize("review", [{}, {"toxic": "off"}])
def test_polite_bullying_is_no_false_flag_where_only_toxic_is_known_but_a_flood_is(review):
    known = changed(TRUTH, ROWS, 1, np.nan), ("toxic", "bullying")
    assert not faults(GOOD, changed(GOOD, slice(2000, 2150), 1, 0.9), *known, review=review)
    found = faults(GOOD, changed(GOOD, slice(2000, 2400), 1, 0.9), *known, review=review)
    assert {("all comments", rule, "flood") for rule in ("flagged", "bullying >= 0.5")} <= found


def test_the_kinds_of_toxic_go_by_name_and_not_by_place():
    truth, flooded = changed(TRUTH, ROWS, 1, np.nan), changed(GOOD, slice(2000, 2030), 1, 0.9)
    backwards = (matrix[:, ::-1] for matrix in (GOOD, flooded, truth))
    assert ("all comments", "flagged", "volume") in faults(*backwards, LABELS[::-1])
    assert not faults(GOOD, flooded, truth, ("rude", "menace"))


def test_a_flag_is_false_if_only_a_label_that_is_off_holds():
    swearing = changed(GOOD, slice(500, 560), 1, 0.9)
    fault = "all comments", "flagged", "volume"
    assert fault in faults(GOOD, swearing, review={"toxic": "off"})
    assert fault not in faults(GOOD, swearing)


def test_the_test_of_precision_agrees_with_trying_every_swap():
    def change(gained):
        hits, misses = sum(gained[:5]), sum(gained[5:])
        return (6 + hits) / (7 + hits + misses) - (11 - hits) / (16 - hits - misses)

    seen = change([1, 1, 0, 0, 0, 1, 1, 1, 0])
    share = np.mean([change(swap) <= seen for swap in product([0, 1], repeat=9)])
    assert paired.less_precise(Flags(20, 6, 3, 2), Flags(20, 1, 1, 3)).p == pytest.approx(share)


def test_tests_that_could_never_fail_do_not_blunt_the_others():
    assert paired.beyond_noise([Evidence(0.01, 50), *[Evidence(0.25, 2)] * 100])[0]
    assert not paired.beyond_noise([Evidence(0.01, 50), *[Evidence(0.25, 50)] * 100])[0]
