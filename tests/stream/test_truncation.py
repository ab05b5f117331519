"""Input partitions that have lost records which the group had read, as after a restore."""

import shutil
from contextlib import suppress

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from hushwire.kafka.positions import Position
from hushwire.sandbox.broker import LocalBroker
from tests.stream.rig import MODES, Rig, comment, eventually


def send(rig, *ids):
    rig.flood(list(map(comment, ids)), 1)


def commit(rig, offset):
    with rig.admin() as admin:
        admin.alter_group_offsets(rig.name, {TopicPartition(rig.input, 0): offset})


def committed(rig):
    with suppress(KafkaError):
        return rig.committed()


def test_a_restored_log_is_read_from_where_it_parts_from_the_old_one(tmp_path, caplog):
    """Each rig's log is put back to its first two records. One worker runs all the while."""
    with LocalBroker() as broker:
        regrown, short, running = (Rig(broker.address, mode) for mode in (*MODES[::-1], MODES[0]))
        logs = {rig: broker.folder / f"data/{rig.input}-0" for rig in (regrown, short, running)}
        for rig, log in logs.items():
            send(rig, "a", "b")
            shutil.copytree(log, tmp_path / rig.name, ignore=shutil.ignore_patterns("*index"))
            send(rig, "c", "d", "e")
        regrown.drain()
        short.drain()
        with running.worker().running() as worker:
            eventually(lambda: committed(running) == 5)
            broker.stop()
            for rig, log in logs.items():
                shutil.rmtree(log)
                shutil.copytree(tmp_path / rig.name, log)
            broker.start()
            send(regrown, *range(6))
            send(running, *range(6))
            send(short, 0)
            workers = [rig.drain(kafka={"start": "latest"}) for rig in (regrown, short)]
            eventually(lambda: committed(running) == 8)
        assert regrown.ids() == running.ids() == [*"abcde", *range(6)]
        assert short.ids() == [*"abcde", 0]
        # As if offset 1 had been read from another leader, whose epoch this log never saw.
        commit(short, Position(None, 2, ((0, 0), (1, 1))).as_commit())
        short.drain()
        assert short.ids()[6:] == ["b", 0]
    assert [each.count("rewinds_total") for each in (*workers, worker)] == [1, 1, 1]
    lines = [record for record in caplog.records if "log was truncated" in record.msg]
    assert [(line.from_offset, line.to_offset) for line in lines] == [(5, 2)] * 3 + [(2, 1)]


def test_a_commit_that_the_broker_cannot_place_is_read_again_from_the_start(rig):
    send(rig, 0, 1, 2)
    # Past the end with no epoch; and within the log, but from an epoch that it never had.
    for offset in (OffsetAndMetadata(9, "", -1), OffsetAndMetadata(2, "", 7)):
        commit(rig, offset)
        worker = rig.drain(kafka={"start": "latest"})
        assert (worker.count("rewinds_total"), worker.count("records_lost_total")) == (1, 0)
    assert rig.ids() == [0, 1, 2] * 2


def test_a_position_knows_where_each_epoch_began():
    read = Position("id", 0).moved(100, [(0, 0), (3, 50), (4, 100)])
    resumed = Position.from_commit(read.as_commit())
    assert (resumed, read.as_commit().leader_epoch) == (read, 3)
    # The leader of epoch 3 had only 50 records of epoch 0. A replica that had more takes over.
    assert [resumed.shared_until(0, end) for end in (30, 70, 150)] == [30, 50, 50]
    assert resumed.shared_until(3, 80) == 80
    many = Position("id", 0).moved(2**62, [(n, n << 40) for n in range(1000)])
    assert len(many.as_commit().metadata) < 4096  # The broker's limit.
