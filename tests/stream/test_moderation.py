"""Starting, pacing and inputs, where the delivery mode makes no difference."""

import json
import logging
import time
from contextlib import closing

import pytest
from kafka.admin import ConfigResource, NewPartitions
from kafka.partitioner.default import murmur2

from hushwire import Policy
from hushwire.errors import HushwireError
from hushwire.kafka import wire
from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.errors import RequestError
from hushwire.kafka.reader import GroupReader
from hushwire.settings import Settings
from hushwire.stream.delivery import Delivery
from hushwire.stream.pacing import MAX_BYTES, MAX_RECORDS, BatchSize
from tests.stream.rig import ABUSE, KIND, Rig, Spied, comment, eventually, fast


def test_outputs_are_created_like_the_input_and_keys_keep_their_partition(broker, caplog):
    caplog.set_level(logging.INFO, "hushwire")
    rig = Rig(broker.address, partitions=3)
    rig.send(*({"key": b"user-%d" % n, "value": comment(n)} for n in range(20)))
    rig.drain(kafka={"producer": {"compression_type": "zstd"}})
    placed = {record.key: record.partition for record in rig.read(rig.flagged)}
    assert placed == {(key := b"user-%d" % n): (murmur2(key) & 0x7FFFFFFF) % 3 for n in range(20)}
    with rig.admin() as admin:
        config = admin.describe_configs([ConfigResource("topic", rig.dead)])["topic"][rig.dead]
    assert config["retention.ms"]["value"] == str(7 * 86_400_000)
    assert [record.backlog for record in caplog.records if "new group" in record.msg] == [20]


def test_missing_topics_are_named(rig):
    with pytest.raises(HushwireError, match='input topic "coments" does not exist'):
        rig.drain(input={"topics": "coments"})
    with pytest.raises(HushwireError, match=f"create_topics is off: {rig.flagged}, {rig.dead}"):
        rig.drain(output={"create_topics": False})


def test_starting_from_the_latest_record_skips_the_backlog_only_once(rig):
    rig.send(comment("old"))
    rig.drain(kafka={"start": "latest"})
    rig.send(comment("while stopped"))
    rig.drain(kafka={"start": "latest"})
    assert rig.ids() == ["while stopped"]


def test_a_pattern_finds_topics_and_partitions_made_later(rig):
    rig.create(f"{rig.input}-but-not-this")
    rig.send(comment("no"), topic=f"{rig.input}-but-not-this")
    rig.send(comment("first"))
    kafka = {"consumer": {"metadata_max_age_ms": 200, "heartbeat_interval_ms": 200}}
    with rig.worker(input={"pattern": rf"{rig.input}\d?"}, kafka=kafka).running() as worker:
        eventually(lambda: worker.count("comments_total", "review") == 1)
        rig.create(f"{rig.input}2")
        with rig.admin() as admin:
            admin.create_partitions({rig.input: NewPartitions(2)})
        rig.send(comment("topic"), topic=f"{rig.input}2")
        eventually(lambda: len(worker.lag()) == 3)
        rig.send({"value": comment("partition"), "partition": 1})
        eventually(lambda: worker.count("comments_total", "review") == 3)
    assert sorted(rig.ids()) == ["first", "partition", "topic"]


def test_a_wrong_field_path_is_reported_with_the_fields_seen(rig, caplog):
    rig.send(*[json.dumps({"after": {"body": ABUSE}, "op": "c", ABUSE: 1}).encode()] * 20)
    rig.drain()
    [alarm] = [record for record in caplog.records if "nearly every record" in record.msg]
    assert (alarm.levelname, alarm.fields_seen) == ("ERROR", ["after.body", "op"])


def test_a_community_picks_its_policy_and_a_star_copies_the_other_fields(rig):
    policy = Policy(communities={"strict": {"block": ["helpful answer"]}})
    rig.send(comment(1, KIND, forum="strict", user={"n": 1}), comment(2, KIND, forum="other"))
    rig.drain(
        fast().with_policy(policy), input={"community_field": "forum"}, output={"fields": "*"}
    )
    [flagged] = rig.values()
    assert (flagged["id"], flagged["policy"]) == (1, policy.digest)
    assert flagged["fields"] == {"forum": "strict", "user": {"n": 1}}


def test_a_dead_letter_keeps_a_null_header_and_one_that_is_not_utf8_stops_nothing(rig):
    headers = [(b"empty", None), (b"traceparent\xc3\xa9", b"")]
    rig.send_in_bulk({0: [(None, b"junk", headers), (None, comment(1), [(b"\xff", b"")])]})
    rig.drain()
    assert rig.ids() == [1]
    assert rig.read(rig.dead)[0].headers[:2] == [("empty", None), ("traceparenté", b"")]


def test_a_refusing_topic_does_not_fill_the_others_with_repeats(rig):
    with rig.worker().running() as worker:
        rig.send(comment(0))
        eventually(lambda: worker.count("comments_total", "review") == 1)
        rig.configure(rig.flagged, cleanup_policy="compact")  # It now refuses keyless records.
        rig.send(b"junk", comment(1), linger_ms=200)
        eventually(lambda: worker.count("retries_total") >= 3)
        assert (rig.committed(), worker.lag()) == (1, {(rig.input, "0"): 2})
        rig.configure(rig.flagged, cleanup_policy="delete")
        eventually(lambda: rig.committed() == 3)
    assert (rig.ids(), len(rig.read(rig.dead))) == ([0, 1], 1)


def test_a_zombies_transaction_is_fenced(broker):
    rig = Rig(broker.address, "exactly-once")
    rig.create(rig.flagged)
    rig.send(comment(1))
    settings = Settings(**rig.sections(kafka={"producer": {"transaction_timeout_ms": 2000}}))
    with (
        closing(GroupReader(settings.kafka, settings.input)) as reader,
        closing(Delivery(settings.kafka, reader, "zombie", lambda _: False)) as delivery,
    ):
        eventually(lambda: reader.poll(10, 1000))
        reader._consumer._coordinator.maybe_leave_group()  # As when its poll interval runs out.
        rig.drain()
        [(count, body)] = wire.pack([wire.encode((None, comment("late"), ()))], 1000)
        with pytest.raises(RequestError):
            delivery.finish([RecordBatch(rig.flagged, 0, count, body)])
    assert rig.ids() == [1]


def test_a_static_member_keeps_its_place_and_a_twin_is_refused(rig):
    kafka = {"instance_id": "pod-0"}
    rig.drain(kafka=kafka)
    with rig.admin() as admin:
        [member] = admin.describe_groups([rig.name])[rig.name]["members"]
    assert member["group_instance_id"] == "pod-0"
    first, twin = rig.worker(kafka=kafka), rig.worker(kafka=kafka)
    with pytest.raises(HushwireError, match=r"same kafka\.instance_id"), first.running():
        eventually(lambda: first.health.ready)
        with twin.running():
            eventually(lambda: first.error or twin.error, 20)


def test_a_slow_model_gets_small_batches_and_keeps_its_place_in_the_group(rig):
    rig.send(*map(comment, range(300)))
    slow = Spied(lambda texts: time.sleep(0.005 * len(texts)))
    consumer = {"max_poll_interval_ms": 1400, "fetch_max_wait_ms": 50}
    rig.drain(slow, worker={"batch_seconds": 0.1}, kafka={"consumer": consumer})
    assert rig.ids() == list(range(300))
    assert max(slow.sizes) <= 20


def test_health_fails_while_the_loop_is_stuck(rig):
    stuck = Spied(lambda texts: "hang" in texts and worker.stop.wait())
    worker = rig.worker(stuck, worker={"stuck_seconds": 1})
    with worker.running():
        eventually(lambda: worker.health.ready and worker.health.live)
        rig.send(comment(1, "hang"))
        eventually(lambda: not worker.health.live)


def test_batches_grow_to_a_bound_in_records_and_bytes_and_shrink_at_once():
    pace = BatchSize(0.25)
    for _ in range(20):
        pace.learn(pace.records, pace.size, 0.001, 0)
    pace.learn(1, 100, 0.001, 0)
    assert (pace.records, pace.size) == (MAX_RECORDS, MAX_BYTES)
    pace.learn(1000, 400_000, 2.5, 0)
    assert (pace.records, pace.size) == (100, 40_000)


def test_records_fetched_before_a_rebalance_are_committed_with_their_batch(rig):
    rig.flood([comment(n) for n in range(10)], 1)
    settings = Settings(**rig.sections())
    with closing(GroupReader(settings.kafka, settings.input)) as reader:
        eventually(lambda: reader.poll(4, 1000))
        reader.commit(reader.uncommitted())
        reader._consumer._coordinator.request_rejoin()
        records = eventually(lambda: reader.poll(4, 1000))
        assert records.values == [comment(n) for n in range(4, 8)]
        assert reader.uncommitted() == {(rig.input, 0): 8}


def test_a_limit_that_was_low_only_for_a_moment_costs_no_text(rig, monkeypatch):
    worker = rig.worker()

    def restore(error):
        rig.configure(rig.flagged, max_message_bytes=100_000)
        return True

    monkeypatch.setattr(worker.worker, "_pause", restore)
    with worker.running():
        eventually(lambda: worker.health.ready)
        rig.configure(rig.flagged, max_message_bytes=100)
        rig.send(comment(1))
        eventually(lambda: worker.count("comments_total", "review"), 20)
    assert rig.values()[0]["text"] == ABUSE
