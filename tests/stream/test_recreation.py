"""An input topic that is deleted and created again, so that its offsets start over."""

import json
import threading
from contextlib import closing, suppress

import pytest
from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import TopicAlreadyExistsError

from hushwire.kafka.reader import _TUNABLE, Reader
from hushwire.settings import Settings
from hushwire.stream.tools.replay import replay
from tests.stream.rig import ABUSE, Rig, Spied, comment, eventually

LATEST = {"start": "latest"}


def recreate(rig, partitions=1):
    def created():
        with suppress(TopicAlreadyExistsError):
            rig.create(rig.input, partitions)
            return True

    with rig.admin() as admin:
        admin.delete_topics([rig.input])
    eventually(created, 10)


def send(rig, name, count, partitions=1):
    ids = [f"{name} {n}" for n in range(count)]
    rig.flood(list(map(comment, ids)), partitions)
    return ids


def wait_for(rig, ids):
    eventually(lambda: set(ids) <= set(rig.ids()), 20)


class Pause:
    """Holds a worker inside the batch that has the text "pause", until `over` is set."""

    def __init__(self):
        self.began, self.over = threading.Event(), threading.Event()

    def __call__(self, texts):
        if "pause" in texts:
            self.began.set()
            self.over.wait(30)


def test_a_worker_that_was_paused_reads_the_new_topic_from_its_start(either, caplog):
    old, pause = send(either, "old", 10), Pause()
    with either.worker(Spied(pause)).running() as worker:
        eventually(lambda: worker.count("comments_total", "review") == 10)
        either.send(comment("paused", "pause"))
        assert pause.began.wait(30)
        former = either.source(0)
        recreate(either)
        new = send(either, "new", 30)
        pause.over.set()
        wait_for(either, new)
    assert either.ids() == old + new
    assert [each["source"] for each in either.values()[::10]][:2] == [former, either.source(0)]
    assert (worker.count("recreated_topics_total"), worker.count("rewinds_total")) == (1, 0)
    [line] = [record for record in caplog.records if "was recreated" in record.msg]
    assert (line.former_id, line.topic_id) == (former["topic_id"], either.source(0)["topic_id"])


def test_a_batch_from_a_partition_that_no_longer_exists_holds_nothing_up(either):
    recreate(either, 2)
    either.send({"value": comment("paused", "pause"), "partition": 1})
    pause = Pause()
    impatient = {"producer": {"max_block_ms": 1000}, "consumer": {"request_timeout_ms": 1500}}
    with either.worker(Spied(pause), kafka=impatient).running():
        assert pause.began.wait(30)
        recreate(either, 1)
        new = send(either, "new", 3)
        pause.over.set()
        wait_for(either, new)


def test_a_late_commit_of_the_old_topics_offset_skips_nothing(either):
    old = send(either, "old", 10)
    either.drain()
    with either.admin() as admin:
        commits = admin.list_group_offsets(either.name)[either.name]
        recreate(either)
        new = send(either, "new", 10)
        admin.alter_group_offsets(either.name, commits)
    worker = either.drain(kafka=LATEST)
    either.drain()
    assert (either.ids(), worker.count("recreated_topics_total")) == (old + new, 1)


@pytest.mark.parametrize("version", [(2, 6), (2, 8)])
def test_a_broker_that_cannot_be_asked_by_id_is_asked_by_name(rig, monkeypatch, version):
    monkeypatch.setitem(_TUNABLE, "api_version", version)
    send(rig, "old", 1)
    rig.drain()
    known = {"topic_id": None} if version < (2, 8) else {}
    assert [each["source"] for each in rig.values()] == [rig.source(0) | known]


def test_a_commit_with_no_topic_id_is_trusted(rig):
    ids = send(rig, "old", 4)
    with rig.admin() as admin:
        commit = OffsetAndMetadata(3, "set by some tool", -1)
        admin.alter_group_offsets(rig.name, {TopicPartition(rig.input, 0): commit})
    rig.drain()
    assert rig.ids() == ids[3:]


@pytest.mark.parametrize("forgotten", ["group", "verdicts"])
def test_start_latest_skips_nothing_of_a_topic_recreated_while_no_worker_ran(rig, forgotten):
    send(rig, "old", 3)
    rig.drain()
    recreate(rig)
    eventually(lambda: rig.committed() == 0)
    with rig.admin() as admin:
        if forgotten == "group":
            admin.delete_groups([rig.name])  # As the coordinator does within ten minutes.
        else:
            admin.delete_records({TopicPartition(rig.flagged, 0): 3})
    new = send(rig, "new", 5)
    worker = rig.drain(kafka=LATEST)
    assert rig.ids()[-5:] == new
    assert worker.count("recreated_topics_total") == (forgotten == "group")

    send(rig, "backlog of a group that is really new", 1)
    rig.drain(kafka=LATEST | {"group_id": f"{rig.name}-2"})
    assert rig.ids()[-5:] == new


@pytest.mark.parametrize(("before", "after", "pattern"), [(2, 4, False), (3, 2, True)])
def test_running_workers_follow_a_topic_to_more_or_fewer_partitions(broker, before, after, pattern):
    rig = Rig(broker.address, "exactly-once", before)
    quick = {"metadata_max_age_ms": 200, "heartbeat_interval_ms": 100, "fetch_max_wait_ms": 50}
    changes = {"kafka": {"consumer": quick}, "input": {"pattern": rig.input} if pattern else {}}
    first, second = rig.worker(**changes), rig.worker(**changes)
    old = send(rig, "old", 12, before)
    with first.running(), second.running():
        eventually(lambda: first.lag() and second.lag() and rig.committed() == len(old))
        recreate(rig, after)
        new = send(rig, "new", 40, after)
        wait_for(rig, new)
        eventually(lambda: len(first.lag()) + len(second.lag()) == after, 20)
    assert sorted(rig.ids()) == sorted(old + new)


def test_a_static_member_that_restarts_gets_the_new_topics_partitions(rig):
    static = {"instance_id": "pod-0"}
    rig.drain(kafka=static)
    recreate(rig, 2)
    new = send(rig, "new", 4, 2)
    with rig.worker(kafka=static).running():
        wait_for(rig, new)
    with rig.worker(kafka=static).running() as worker:
        eventually(lambda: len(worker.lag()) == 2)
        recreate(rig, 3)
        wait_for(rig, send(rig, "newer", 6, 3))


def test_a_reader_that_follows_a_topic_goes_on_with_the_new_one(rig):
    rig.send(b"old")
    with closing(Reader(Settings(**rig.sections()).kafka)) as reader:
        reader.seek({(rig.input, 0): 0})
        assert eventually(reader.poll).values == [b"old"]
        recreate(rig)
        rig.flood([b"first", b"second"], 1)
        assert eventually(reader.poll).values == [b"first", b"second"]


def test_replay_fetches_from_no_other_topic_and_takes_letters_with_no_topic_id(rig):
    def body(id):
        return json.dumps({"id": id, "body": ABUSE}).encode()

    rig.send(body("gone"))
    rig.drain(output={"include_text": False})
    recreate(rig)
    rig.send(body("at the same offset"), body("omitted"))
    place = json.dumps({"topic": rig.input, "partition": 0, "offset": 1}).encode()
    headers = [("hushwire.source", place), ("hushwire.omitted", b"too large")]
    letters = {"value": b"", "headers": headers}, {"value": body("held"), "headers": headers[:1]}
    rig.send(*letters, topic=rig.dead)
    counts = replay(Settings(**rig.sections(input={"text_fields": "body"})))
    assert (rig.ids(), counts["dead_letter"]) == (["omitted", "held"], 1)
    assert dict(rig.read(rig.dead)[-1].headers)["hushwire.code"] == b"original_gone"
