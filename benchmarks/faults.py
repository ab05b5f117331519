"""Break workers and a real Kafka cluster at random while comments flow, then audit every topic.

    python3 dev.py bench faults --delivery exactly-once

Exits 1 if a comment was lost, stuck or out of order, or, in exactly-once, repeated.
`--commit-first` runs workers that commit before they publish, to show that the audit can fail.
"""

import argparse
import json
import random
import signal
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

from kafka import TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError

from hushwire import HushwireError
from tests.stream.cluster import Cluster
from tests.stream.rig import ABUSE, KIND, MODES, Rig, comment, eventually, fast

PARTITIONS, KEYS = 6, 600
STUCK_SECONDS = 180
SLOW_BYTES = 300_000
FAULTS = ("refuse", "kill", "freeze", "join", "leave", "restart_broker", "slow_link")
CLUSTER_FAULTS = (*FAULTS, "freeze_broker")
COMMIT_FIRST = """
from hushwire.cli import main
from hushwire.stream.delivery import Delivery

finish = Delivery.finish

def commit_first(self, batches):
    self._reader.commit(self._reader.uncommitted())
    finish(self, batches)

Delivery.finish = commit_first
main()
"""


@dataclass
class Audit:
    comments: int
    outputs: int = 0
    lost: int = 0
    repeated: int = 0
    unexpected: int = 0
    out_of_order: int = 0
    """First deliveries that came after a later comment of the same key."""

    def passes(self, delivery):
        repeated = self.repeated and delivery == "exactly-once"
        return not (self.lost or self.unexpected or self.out_of_order or repeated)


class Storm:
    """Each fault strikes at a random moment of a burst of comments."""

    def __init__(self, cluster, rig, seed, burst, session_seconds=10, commit_first=False):
        self.cluster, self.rig, self.random = cluster, rig, random.Random(seed)
        self.burst_size, self.session_seconds = burst, session_seconds
        self.program = ("-c", COMMIT_FIRST) if commit_first else ("-m", "hushwire")
        self.sent = 0
        self.workers = []
        self.seconds = defaultdict(list)
        self._sender, self._sending = ThreadPoolExecutor(1), []

    def start_worker(self):
        kafka = {"bootstrap_servers": self.cluster.linked, "consumer": {}}
        if self.session_seconds != 10:
            timeout = self.session_seconds * 1000
            kafka["consumer"] = {"session_timeout_ms": timeout, "heartbeat_interval_ms": 200}
            kafka["producer"] = {"transaction_timeout_ms": timeout}
        output = {"verdict_topic": self.rig.verdicts}
        self.workers.append(
            self.rig.launch("run", program=self.program, kafka=kafka, output=output)
        )

    def burst(self):
        """The comments go on arriving, in eight parts, after this returns."""
        parts = [defaultdict(list) for _ in range(8)]
        for at in range(self.burst_size):
            draw, number = self.random.random(), self.sent + at
            value = comment(number, f"{ABUSE if draw < 0.15 else KIND} {number}")
            message = b"u%d" % (number % KEYS), value[:-2] if draw > 0.995 else value, ()
            parts[at * 8 // self.burst_size][number % PARTITIONS].append(message)
        self.sent += self.burst_size
        self._sending = [self._sender.submit(self._send, part) for part in parts]
        self._sending[self.random.randrange(4)].result()
        time.sleep(self.random.uniform(0, 0.05))

    def _send(self, part):
        """What is sent twice is two records, which the audit expects two verdicts for."""

        def sent():
            with suppress(AssertionError, HushwireError):
                self.rig.send_in_bulk(part)
                return True

        eventually(sent, STUCK_SECONDS)

    def wait_until_sent(self):
        for part in self._sending:
            part.result()

    def catch_up(self):
        """Raises if comments are stuck."""
        self.wait_until_sent()
        partitions = [TopicPartition(self.rig.input, n) for n in range(PARTITIONS)]

        def caught_up():
            time.sleep(0.2)
            with suppress(KafkaError), self.rig.admin() as admin:
                ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
                commits = admin.list_group_offsets(self.rig.name)[self.rig.name]
                done = {partition: at.offset for partition, at in commits.items()}
                return all(done.get(partition, 0) == end.offset for partition, end in ends.items())

        eventually(caught_up, STUCK_SECONDS)

    def settle(self):
        """Wait until every worker is in the group, and it and the replicas have caught up."""
        self.catch_up()
        eventually(lambda: all(w.get("/readyz")[0] == 200 for w in self.workers), STUCK_SECONDS)
        eventually(lambda: self.partitions_read() == PARTITIONS, STUCK_SECONDS)
        self.cluster.heal()

    @contextmanager
    def timing(self, name):
        start = time.monotonic()
        yield
        self.seconds[name].append(time.monotonic() - start)

    def victim(self):
        return self.workers.pop(self.random.randrange(len(self.workers)))

    def kill(self):
        self.burst()
        self.victim().process.kill()
        with self.timing("partitions read again after SIGKILL"):
            self.start_worker()
            eventually(lambda: self.partitions_read() == PARTITIONS, STUCK_SECONDS)

    def partitions_read(self):
        """A partition reports its lag once its owner has begun to read it."""
        return sum(
            each.get("/metrics")[1].count("\nhushwire_lag_records{") for each in self.workers
        )

    def freeze(self):
        """It wakes as a zombie, perhaps in the middle of a batch that another has since done."""
        self.burst()
        frozen = self.random.choice(self.workers).process
        frozen.send_signal(signal.SIGSTOP)
        time.sleep(self.session_seconds * self.random.uniform(1.2, 1.6))
        frozen.send_signal(signal.SIGCONT)

    def join(self):
        self.start_worker()
        eventually(lambda: "starting" in self.workers[-1].err, STUCK_SECONDS)
        self.burst()

    def leave(self):
        self.burst()
        leaving = self.victim()
        with self.timing("exit after SIGTERM"):
            leaving.process.terminate()
            leaving.finish()
        if not self.workers:
            self.start_worker()

    def restart_broker(self):
        """In a cluster, the workers must catch up while it is away."""
        self.burst()
        broker = self.random.choice(list(self.cluster.brokers.values()))
        self.random.choice([broker.kill, broker.stop])()
        if len(self.cluster.brokers) > 1:
            with self.timing("caught up without a broker"):
                self.catch_up()
        broker.start()

    def freeze_broker(self):
        """It takes connections and answers nothing, until the others have long replaced it."""
        self.burst()
        with self.cluster.frozen(self.random.choice(list(self.cluster.brokers))):
            time.sleep(self.random.uniform(12, 18))

    def slow_link(self):
        self.burst()
        self.cluster.link.rate = SLOW_BYTES
        with self.timing("caught up over a slow link"):
            self.catch_up()
        self.cluster.link.rate = None

    def refuse(self):
        """The flagged topic refuses batches as too large or too old; the others accept them."""
        setting, refusing, usual = self.random.choice(
            [("max_message_bytes", 100, 1 << 20), ("message_timestamp_before_max_ms", 0, 1 << 60)]
        )
        before = self.retries()
        self.rig.configure(self.rig.flagged, **{setting: refusing})
        while self.retries() <= before:
            self.burst()
            with suppress(AssertionError):
                eventually(lambda: self.retries() > before, 5)
        self.victim().process.kill()
        self.rig.configure(self.rig.flagged, **{setting: usual})
        self.start_worker()

    def retries(self):
        return sum(each.total("hushwire_retries_total") for each in self.workers)


def audit(rig):
    """Compare each output topic with what the input calls for, record by record."""
    expected = {topic: set() for topic in (rig.verdicts, rig.flagged, rig.dead)}
    inputs = rig.scan(rig.input)
    while records := list(islice(inputs, 10_000)):
        texts = {}
        for record in records:
            source = record.partition, record.offset
            expected[rig.verdicts].add(source)
            try:
                texts[source] = json.loads(record.value)["text"]
            except ValueError:
                expected[rig.dead].add(source)
        flags = fast().judge(list(texts.values())).flagged
        expected[rig.flagged].update(s for s, flagged in zip(texts, flags, strict=True) if flagged)

    result = Audit(comments=len(expected[rig.verdicts]))
    for topic, wanted in expected.items():
        seen, latest = Counter(), {}
        for record in rig.scan(topic):
            if topic == rig.dead:
                source = json.loads(dict(record.headers)["hushwire.source"])
            else:
                source = json.loads(record.value)["source"]
            if not seen[place := (source["partition"], source["offset"])]:
                result.out_of_order += place < latest.get(record.key, place)
                latest[record.key] = max(place, latest.get(record.key, place))
            seen[place] += 1
        result.outputs += len(wanted)
        result.lost += len(wanted - seen.keys())
        result.unexpected += len(seen.keys() - wanted)
        result.repeated += seen.total() - len(seen)
    return result


def run(cluster, delivery, faults, comments, seed=1, session_seconds=10, commit_first=False):
    with closing(Rig(cluster.address, delivery, PARTITIONS)) as rig:
        burst = -(-comments // len(faults))
        storm = Storm(cluster, rig, seed, burst, session_seconds, commit_first)
        storm.start_worker()
        storm.start_worker()
        storm.settle()
        for number, fault in enumerate(faults, 1):
            start = time.monotonic()
            try:
                getattr(storm, fault)()
                storm.settle()
            except AssertionError:
                for worker in storm.workers:
                    print(*worker.err.splitlines()[-20:], sep="\n", file=sys.stderr)
                raise
            seconds = time.monotonic() - start
            print(f"{number:3} {fault:15} caught up after {seconds:.1f} s", file=sys.stderr)
        for worker in storm.workers:
            worker.process.terminate()
            worker.finish()
        return audit(rig), storm.seconds


def schedule(kinds, count, seed):
    """Every kind of fault in each round, in a random order."""
    shuffler = random.Random(seed)
    rounds = (shuffler.sample(kinds, len(kinds)) for _ in range(count))
    return [fault for shuffled in rounds for fault in shuffled][:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--delivery", choices=MODES, default=MODES[0])
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=3)
    parser.add_argument("--comments", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--commit-first", action="store_true")
    options = parser.parse_args()
    faults = schedule(
        CLUSTER_FAULTS if options.brokers > 1 else FAULTS, options.faults, options.seed
    )
    with Cluster(options.brokers) as cluster:
        result, seconds = run(
            cluster, options.delivery, faults, options.comments, options.seed,
            commit_first=options.commit_first,
        )  # fmt: skip
    print(options.delivery, dict(Counter(faults)), result, sep="\n")
    for name, each in seconds.items():
        print(f"{name}: at most {max(each):.1f} s, of {len(each)}")
    sys.exit(0 if result.passes(options.delivery) else 1)


if __name__ == "__main__":
    main()
