from dataclasses import fields

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hushwire.runtime.brake import Brake
from hushwire.scoring.verdicts import ALLOW, REMOVE, REVIEW, Verdicts
from tests.stream.rig import ABUSE, KIND

REMOVING = "[policy.remove]\ntoxic = 0.6\n"


@given(
    st.lists(st.lists(st.sampled_from([ALLOW, REVIEW, REMOVE]), max_size=30), max_size=8),
    st.integers(0, 10),
)
def test_a_removal_is_stopped_exactly_when_its_window_holds_too_many(batches, most):
    brake, traffic, stopped = Brake(most / 10, 10), [], []
    for batch in batches:
        verdicts = Verdicts(None, np.array(batch, np.uint8), *[None] * (len(fields(Verdicts)) - 2))
        stopped += (len(traffic) + brake.stopped(verdicts)).tolist()
        traffic += batch
    assert stopped == [
        at
        for at, action in enumerate(traffic)
        if action == REMOVE and traffic[max(at - 9, 0) : at + 1].count(REMOVE) > most
    ]


def test_by_default_a_flood_of_removals_goes_to_review_until_it_has_passed(site):
    site.write(REMOVING)
    live = site.start()
    assert set(live.judge([ABUSE, *[KIND] * 9] * 200).actions) == {ALLOW, REMOVE}
    live.judge([KIND] * 1000)

    flood = live.judge([ABUSE] * 500)
    assert flood.actions.tolist() == [REMOVE] * 200 + [REVIEW] * 300
    assert site.value("braked_comments_total") == 300
    removed, braked = flood.records([0, 499])
    assert braked == removed | {"action": "review", "reason": "toxic >= 0.6 (brake)"}

    assert live.judge([KIND] * 1000 + [ABUSE]).actions[-1] == REMOVE


def test_the_brake_is_released_from_the_settings_file(site):
    site.write(REMOVING + "[live]\nbrake_share = 0")
    live = site.start()
    assert set(live.judge([ABUSE]).actions) == {REVIEW}
    site.write(REMOVING + "[live]\nbrake_share = 1")
    live.refresh()
    assert set(live.judge([ABUSE] * 2000).actions) == {REMOVE}
