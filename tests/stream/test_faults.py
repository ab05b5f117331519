"""Short runs of benchmarks/faults.py, and the proof that its audit can fail."""

import json
from contextlib import closing

import pytest

from benchmarks import faults
from tests.stream.cluster import Cluster
from tests.stream.rig import ABUSE, MODES, Rig, comment

IMPATIENT = {"broker.heartbeat.interval.ms": 500, "broker.session.timeout.ms": 4000}


@pytest.fixture(scope="module")
def breakable():
    with Cluster(1, IMPATIENT) as cluster:
        yield cluster


@pytest.mark.parametrize("delivery", MODES)
def test_every_kind_of_fault_loses_nothing(breakable, delivery):
    audit, _ = faults.run(breakable, delivery, faults.FAULTS, comments=14_000, session_seconds=2)
    assert audit.comments >= 14_000 and audit.passes(delivery), audit


def test_three_brokers_lose_and_repeat_nothing_when_one_dies_or_freezes():
    with Cluster(3, IMPATIENT) as cluster:
        kinds = ["restart_broker", "freeze_broker"]
        audit, _ = faults.run(cluster, "exactly-once", kinds, comments=8000)
    assert audit.comments >= 8000 and audit.passes("exactly-once"), audit


def test_committing_before_publishing_turns_the_audit_red(breakable):
    audit, _ = faults.run(
        breakable, "at-least-once", ["refuse"], comments=2000, session_seconds=2, commit_first=True
    )
    assert audit.lost > 0 and not audit.passes("at-least-once")


def test_the_audit_sees_a_first_delivery_that_is_late_but_excuses_a_repeat(broker):
    with closing(Rig(broker.address)) as rig:
        rig.send(*({"key": b"k", "value": comment(number, ABUSE)} for number in range(3)))
        rig.create(rig.dead)
        for topic, offsets in ((rig.flagged, [0, 1, 0, 2]), (rig.verdicts, [0, 2, 1])):
            rig.create(topic)
            values = (json.dumps({"source": {"partition": 0, "offset": at}}) for at in offsets)
            rig.send(*({"key": b"k", "value": value.encode()} for value in values), topic=topic)
        audit = faults.audit(rig)
    assert (audit.lost, audit.repeated, audit.out_of_order) == (0, 1, 1)
