"""Slow links, strict brokers and partial outages, on three brokers.

Some tests shorten the time-outs, so that a fault shows in seconds.
"""

import random
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka.admin import NewPartitions

from hushwire.errors import HushwireError
from hushwire.kafka import wire
from hushwire.kafka.admin import Admin
from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.reader import GroupReader, Reader
from hushwire.kafka.writer import BatchWriter, Writer
from hushwire.sandbox.broker import HOST, free_port
from hushwire.settings import Settings
from hushwire.settings.kafka import KafkaSettings
from hushwire.stream.delivery import Delivery
from hushwire.stream.feedback import Feedback, FeedbackWriter, read_feedback
from hushwire.stream.pacing import BatchSize
from hushwire.telemetry import health
from tests.stream.cluster import Cluster
from tests.stream.rig import ABUSE, KIND, Rig, Spied, comment, eventually

pytestmark = pytest.mark.xdist_group("three-brokers")
REQUEST_LIMIT = 1_046_528
STRICT = {
    "socket.request.max.bytes": REQUEST_LIMIT,
    # The broker then refuses a topic whose max.compaction.lag.ms is a day.
    "log.cleaner.min.compaction.lag.ms": 2 * 86_400_000,
}
QUICK = {"request_timeout_ms": 1000, "delivery_timeout_ms": 1100}


@pytest.fixture(scope="module")
def shared():
    with Cluster(3, STRICT) as made:
        yield made


@pytest.fixture
def cluster(shared):
    yield shared
    shared.link.rate = None


def judged(worker):
    return worker.count("comments_total", "review") + worker.count("comments_total", "allow")


def batch_of(topic, partition, *values):
    [(count, body)] = wire.pack((wire.encode((None, value, ())) for value in values), 1 << 20)
    return RecordBatch(topic, partition, count, body)


def test_a_backlog_drains_when_its_link_turns_slow_and_meanwhile_the_worker_is_not_ready(
    cluster, monkeypatch
):
    monkeypatch.setattr(health, "STALLED_SECONDS", 1)
    rig, count = Rig(cluster.address, "exactly-once"), 3600
    rig.flood([comment(n, KIND) for n in range(count)], 1)
    readiness = []

    def slow_down(texts):
        if len(texts) > 2000:
            cluster.link.rate = 180_000

    producer = {"request_timeout_ms": 2500, "delivery_timeout_ms": 2600}
    kafka = {"bootstrap_servers": cluster.linked, "producer": producer}
    output = {"verdict_topic": rig.verdicts}
    worker = rig.worker(Spied(slow_down), kafka=kafka, output=output, worker={"batch_seconds": 2})
    with worker.running():
        eventually(lambda: cluster.link.rate)
        eventually(lambda: readiness.append(worker.health.ready) or worker.count("retries_total"))
        eventually(lambda: judged(worker) == count, 40)
        eventually(lambda: worker.health.ready)
    assert readiness.count(False) > 10
    assert rig.ids(rig.verdicts) == list(range(count))


def test_a_batch_is_sized_by_the_slower_of_scoring_and_publishing():
    pace = BatchSize(0.25, 1000, 400_000)
    pace.learn(1000, 400_000, 0.125, 0.5)  # A distant broker is no reason to shrink.
    assert (pace.records, pace.size) == (2000, 800_000)
    pace.learn(2000, 800_000, 0.125, 6)
    assert (pace.records, pace.size) == (500, 200_000)


def test_one_record_that_takes_longer_than_any_time_out_gets_through(cluster):
    rig = Rig(cluster.address, "exactly-once")
    junk = b"x" * 500_000
    rig.send(junk, comment(1))
    cluster.link.rate = 200_000
    kafka = {
        "bootstrap_servers": cluster.linked,
        "consumer": {"request_timeout_ms": 1500, "fetch_max_wait_ms": 50},
        "producer": QUICK | {"max_block_ms": 10_000},
    }
    with rig.worker(kafka=kafka).running() as worker:
        eventually(lambda: judged(worker), 25)
    assert [letter.value for letter in rig.read(rig.dead)] == [junk]


def test_a_slow_link_gets_small_fetches_and_a_fast_one_large(cluster):
    rig = Rig(cluster.address)
    rig.flood([bytes(1000)] * 16_000, 1)
    with closing(Reader(KafkaSettings(bootstrap_servers=cluster.linked))) as reader:
        cluster.link.rate = 300_000
        reader.seek({(rig.input, 0): 0})
        for _ in range(2):
            eventually(lambda: reader.poll(10_000, 8 << 20), 5)
        cluster.link.rate = None
        eventually(lambda: (got := reader.poll(10_000, 8 << 20)) and got.size > 3 << 20, 5)


def test_no_request_is_over_the_limit_whether_of_many_batches_or_of_one_record(cluster):
    rig = Rig(cluster.address)
    with rig.admin() as admin:
        admin.create_topics({rig.verdicts: {"assignments": {n: [1] for n in range(4)}}})
        admin.wait_for_topics([rig.verdicts])
    settings = Settings(**rig.sections(feedback={"topic": rig.verdicts}))
    with closing(BatchWriter(settings.kafka)) as writer:
        assert not writer.send([batch_of(rig.verdicts, n, bytes(261_550)) for n in range(4)])
    with closing(FeedbackWriter(settings)) as writer, pytest.raises(HushwireError, match="large"):
        writer.write(Feedback(id="1", text="x" * REQUEST_LIMIT, labels={"toxic": 1}))
    # It arrives compressed. Its dead letter would fit in the topic, but not in a request.
    rig.send(b"x" * REQUEST_LIMIT, comment(1), compression_type="zstd")
    with rig.worker().running() as worker:
        eventually(lambda: judged(worker), 10)
    assert [letter.value for letter in rig.read(rig.dead)] == [b""]


def test_max_request_size_lets_a_larger_output_through_whole(rig):
    rig.create(rig.dead, max_message_bytes=3 << 20)
    rig.send(junk := b"x" * (2 << 20), compression_type="zstd")
    rig.drain(kafka={"producer": {"max_request_size": 3 << 20}})
    assert [letter.value for letter in rig.read(rig.dead)] == [junk]
    with pytest.raises(ValueError, match="max_request_size is in bytes"):
        KafkaSettings(producer={"max_request_size": "1 MB"})


def test_no_batch_overtakes_an_earlier_one_that_expired(rig, monkeypatch):
    batches = [batch_of(rig.input, 1, value) for value in (b"first", b"second")]
    with closing(
        BatchWriter(KafkaSettings(bootstrap_servers=rig.address, producer=QUICK))
    ) as writer:
        enqueue = writer._enqueue

        def outlive_the_first(batch):
            """The first batch waits in vain for a leader, which comes just after it expires."""
            future = enqueue(batch)
            if batch is batches[0]:
                eventually(lambda: writer._sender.wakeup() or future.is_done)
                with rig.admin() as admin:
                    admin.create_partitions({rig.input: NewPartitions(2)})
            return future

        monkeypatch.setattr(writer, "_enqueue", outlive_the_first)
        unsent = list(writer.send(batches))
    with closing(BatchWriter(KafkaSettings(bootstrap_servers=rig.address))) as writer:
        assert not writer.send(unsent)
    assert [record.value for record in rig.read(rig.input)] == [b"first", b"second"]


def test_no_client_creates_a_topic_by_asking_for_it(rig):
    settings = Settings(**rig.sections(input={"topics": rig.verdicts}, kafka={"producer": QUICK}))
    with closing(GroupReader(settings.kafka, settings.input)) as reader:
        reader.poll()
    with closing(Writer(settings.kafka)) as writer, pytest.raises(HushwireError):
        writer.write(rig.flagged, [(None, b"")])
    with Admin(settings.kafka) as admin:
        assert not admin.find([rig.verdicts, rig.flagged], "READ")


def test_a_deleted_output_topic_comes_back_with_its_retention(rig):
    with rig.worker(kafka={"producer": QUICK}).running() as worker:
        rig.send(comment(1))
        eventually(lambda: judged(worker) == 1)
        with rig.admin() as admin:
            admin.delete_topics([rig.flagged])
            eventually(lambda: rig.flagged not in admin.list_topics())
        rig.send(comment(2))
        eventually(lambda: judged(worker) == 2)
    assert rig.config(rig.flagged) == {"retention.ms": str(7 * 86_400_000)}
    assert rig.ids() == [2]


def test_the_feedback_topic_is_created_where_the_compaction_lag_is_refused(cluster, caplog):
    rig = Rig(cluster.address)
    settings = Settings(**rig.sections(feedback={"topic": rig.verdicts}))
    with closing(FeedbackWriter(settings)) as writer:
        writer.write(Feedback(id="1", text=ABUSE, labels={"toxic": 1}))
    assert list(read_feedback(settings).latest) == ["1"]
    assert rig.config(rig.verdicts) == {"cleanup.policy": "compact"}
    [warning] = [each for each in caplog.records if "deleted comment's text" in each.msg]
    assert f'cannot create the topic "{rig.verdicts}"' in warning.cause
    assert "min.compaction.lag.ms" in warning.cause


def test_a_start_waits_for_news_of_its_topics(rig, monkeypatch):
    find, asked = Admin._find, []

    def every_other_answer_is_stale(admin, names, operation):
        asked.append(names)
        return {} if len(asked) % 2 else find(admin, names, operation)

    monkeypatch.setattr(Admin, "_find", every_other_answer_is_stale)
    rig.send(comment(1))
    rig.drain()
    assert rig.ids() == [1]


def test_clients_get_past_a_frozen_broker_that_the_cluster_still_lists(cluster, monkeypatch):
    rig, kafka = Rig(cluster.address), KafkaSettings(bootstrap_servers=cluster.address)
    cluster.heal()
    node = next(node for node in cluster.brokers if node != cluster.controller())
    port = cluster.brokers[node].port
    # The frozen broker is tried first, both among the given addresses and among the cluster's.
    monkeypatch.setattr(
        random, "sample", lambda found, _: sorted(found, key=lambda b: b.port == port)
    )
    with cluster.frozen(node):
        began = time.monotonic()
        for _ in range(2):
            with Admin(kafka) as admin:
                assert all(rig.input in admin.topic_names() for _ in range(10))
        assert time.monotonic() - began < 8


def test_a_reader_that_could_not_leave_does_not_hold_up_its_successor(rig, monkeypatch):
    def lose_the_coordinator(delivery, batches):
        if not batches:
            return
        monkeypatch.undo()
        delivery._reader._consumer._coordinator.is_dynamic_member = lambda: False
        raise ConnectionError

    monkeypatch.setattr(Delivery, "finish", lose_the_coordinator)
    rig.send(comment(1))
    kafka = {"consumer": {"session_timeout_ms": 45_000}}
    with rig.worker(kafka=kafka).running() as worker:
        eventually(lambda: judged(worker), 20)
    assert worker.count("retries_total") == 1


def test_a_transaction_looks_again_for_a_coordinator_that_is_gone(rig):
    kafka = KafkaSettings(bootstrap_servers=rig.address, producer={"request_timeout_ms": 2000})
    with closing(BatchWriter(kafka, rig.name)) as writer:
        gone = SimpleNamespace(error_code=0, node_id=9, host=HOST, port=free_port())
        known = writer._producer._metadata.add_coordinator(gone, "TRANSACTION", rig.name)
        writer._transactions._transaction_coordinator = known
        writer.begin_transaction()
        assert not writer.send([batch_of(rig.input, 0, b"verdict")])


def test_a_partition_with_no_leader_blocks_no_other_and_is_not_skipped(cluster):
    rig = Rig(cluster.address)
    topic, node = f"{rig.name}.split", next(n for n in (1, 2) if n != cluster.controller())
    with rig.admin() as admin:
        admin.create_topics({topic: {"assignments": {0: [3], 1: [node]}}})
        admin.wait_for_topics([topic])
    rig.send(*({"value": comment(f"old {n}"), "partition": n} for n in (0, 1)), topic=topic)
    cluster.heal()
    cluster.brokers[node].stop()
    worker = rig.worker(input={"topics": topic}, kafka={"start": "latest"})
    with worker.running():
        eventually(lambda: worker.health.ready or worker.error, 30)
        rig.send({"value": comment("new"), "partition": 0}, topic=topic)
        eventually(lambda: judged(worker) == 1, 20)
        cluster.brokers[node].start()
        eventually(lambda: judged(worker) == 2)
    assert sorted(rig.ids()) == ["new", "old 1"]
