"""The loop with work that is not moderation, and that has state."""

from contextlib import closing

from hushwire.kafka.batches import BatchBuilder
from hushwire.kafka.reader import GroupReader, Reader
from hushwire.settings import Settings
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.stream import InputSettings
from tests.stream.rig import eventually


class RunningTotal:
    """Publishes the sum so far of each partition's numbers."""

    def __init__(self, rig, partitions=1):
        self.rig, self.topic = rig, f"{rig.name}.numbers"
        self.input = InputSettings(topics=self.topic)
        self.totals, self.calls, self.fail_on, self.commits = {}, [], None, 0
        if partitions:
            rig.create(self.topic, partitions)

    def prepare(self, admin, inputs):
        admin.create([self.rig.verdicts], inputs[self.topic], {})
        return admin.describe(admin.find([self.rig.verdicts], "WRITE"))

    def gained(self, starts):
        self.calls += [("gained", number, start) for (_, number), start in starts.items()]
        assert not starts.keys() & self.totals.keys()
        totals = dict.fromkeys(starts, 0)
        with closing(Reader(KafkaSettings(bootstrap_servers=self.rig.address))) as reader:
            for records in reader.read(dict.fromkeys(starts, 0), starts):
                for source, value in records:
                    totals[source[:2]] += int(value)
        self.totals |= totals

    def process(self, records, topics):
        builder = BatchBuilder(topics[self.rig.verdicts])
        for row, (source, value) in enumerate(records):
            self.totals[source[:2]] += int(value)
            builder.offer(row, source, (None, b"%d" % self.totals[source[:2]], ()))
            if value == self.fail_on:
                self.fail_on = None
                raise ConnectionError
        return builder.build(), self.count_commit

    def count_commit(self):
        self.commits += 1

    def lost(self, partitions):
        for partition in partitions:
            self.calls.append(("lost", partition[1]))
            del self.totals[partition]

    def send(self, *numbers, partition=0):
        records = ({"value": b"%d" % n, "partition": partition} for n in numbers)
        self.rig.send(*records, topic=self.topic, linger_ms=100)

    def published(self, partition=0):
        records = self.rig.read(self.rig.verdicts)
        return [int(each.value) for each in records if each.partition == partition]


def test_work_reads_its_own_topic_and_rebuilds_up_to_the_last_commit(either):
    work = RunningTotal(either)
    for numbers in [(1, 2), (3, 4)]:
        work.send(*numbers)
        either.drain(work=work)
    assert work.published() == [1, 3, 6, 10]
    assert work.calls == [("gained", 0, 0), ("lost", 0), ("gained", 0, 2), ("lost", 0)]


def test_state_from_a_batch_that_failed_is_dropped(either):
    work = RunningTotal(either)
    work.fail_on = b"3"
    work.send(1, 2, 3)
    either.drain(work=work)
    assert (work.published(), work.commits) == ([1, 3, 6], 1)
    assert work.calls == [("gained", 0, 0), ("lost", 0)] * 2


def test_a_rebalance_moves_the_state_of_only_the_partitions_that_move(either):
    first, second = RunningTotal(either, 2), RunningTotal(either, partitions=0)

    def send_to_both(number, committed):
        for partition in (0, 1):
            first.send(number, partition=partition)
        eventually(lambda: either.committed() == committed)

    with either.worker(work=first).running() as worker:
        eventually(lambda: worker.health.ready)
        send_to_both(1, committed=2)
        with either.worker(work=second).running():
            [(_, moved)] = eventually(lambda: list(second.totals))
            send_to_both(10, committed=4)
        send_to_both(100, committed=6)
        assert first.calls[2:] == [("lost", moved), ("gained", moved, 2)]
    assert second.calls == [("gained", moved, 1), ("lost", moved)]
    assert first.published(0) == first.published(1) == [1, 11, 111]


def test_a_partition_that_left_and_came_back_between_two_polls_is_lost_and_gained(rig):
    settings, partition = Settings(**rig.sections()), (rig.input, 0)
    with closing(GroupReader(settings.kafka, settings.input)) as reader:
        rig.send(b"ours")
        eventually(reader.poll)
        reader.commit(reader.uncommitted())
        assert reader.take_changes() == (set(), {partition: 0})
        reader._consumer._coordinator.maybe_leave_group()  # As when its poll interval runs out.
        rig.send(b"another member's")
        rig.drain()
        rig.send(b"ours again")
        assert eventually(reader.poll).values == [b"ours again"]
        assert reader.take_changes() == ({partition}, {partition: 2})
