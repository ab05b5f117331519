"""A short run of benchmarks/faults.py, and the proof that it can fail."""

import pytest

from benchmarks import faults
from hushwire.sandbox.broker import LocalBroker
from tests.stream.rig import MODES


@pytest.fixture(scope="module")
def breakable():
    with LocalBroker() as broker:
        yield broker


@pytest.mark.parametrize("delivery", MODES)
def test_every_kind_of_fault_loses_nothing(breakable, delivery):
    audit, _ = faults.run(breakable, delivery, faults.FAULTS, comments=24_000, session_seconds=2)
    assert audit.comments >= 24_000
    assert (audit.lost, audit.unexpected) == (0, 0)
    assert audit.repeated == 0 or delivery == "at-least-once"


def test_committing_before_publishing_turns_the_audit_red(broker):
    audit, _ = faults.run(
        broker, "at-least-once", ["refuse"], comments=2000, session_seconds=2, commit_first=True
    )
    assert audit.lost > 0
    assert not audit.passes("at-least-once")
