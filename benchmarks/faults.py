"""Break workers and a real Kafka at random while comments flow, then audit every topic.

    python -m benchmarks.faults --delivery exactly-once

Exits 1 if a comment was lost, or, in exactly-once, repeated. `--commit-first` runs workers that
commit before they publish, to show that the audit can fail.
"""

import argparse
import json
import random
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice

from kafka.errors import KafkaError

from hushwire.sandbox.broker import LocalBroker
from tests.stream.rig import ABUSE, KIND, MODES, Rig, comment, eventually, fast

PARTITIONS = 6
FAULTS = ("refuse", "kill", "freeze", "join", "leave", "restart_broker")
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

    def passes(self, delivery):
        return not (self.lost or self.unexpected or (self.repeated and delivery == "exactly-once"))


class Storm:
    """Each fault strikes at a random moment of a burst of comments."""

    def __init__(self, broker, rig, seed, burst, session_seconds, commit_first):
        self.broker, self.rig, self.random = broker, rig, random.Random(seed)
        self.burst_size, self.session_seconds = burst, session_seconds
        self.program = ("-c", COMMIT_FIRST) if commit_first else ("-m", "hushwire")
        self.sent = 0
        self.workers = []
        self.seconds = defaultdict(list)

    def start_worker(self):
        kafka = {"consumer": {}}
        if self.session_seconds != 10:
            timeout = self.session_seconds * 1000
            kafka["consumer"] = {"session_timeout_ms": timeout, "heartbeat_interval_ms": 200}
            kafka["producer"] = {"transaction_timeout_ms": timeout}
        output = {"verdict_topic": self.rig.verdicts}
        self.workers.append(
            self.rig.launch("run", program=self.program, kafka=kafka, output=output)
        )

    def burst(self):
        values = []
        for number in range(self.sent, self.sent + self.burst_size):
            draw = self.random.random()
            value = comment(number, f"{ABUSE if draw < 0.15 else KIND} {number}")
            values.append(value[:-2] if draw > 0.995 else value)
        self.rig.flood(values, PARTITIONS)
        self.sent += len(values)
        time.sleep(self.random.uniform(0, self.burst_size / 100_000))

    def settle(self):
        """Wait until every worker is in the group and the group has caught up."""

        def caught_up():
            time.sleep(0.2)
            with suppress(KafkaError):
                return self.rig.committed() >= self.sent
            return False

        eventually(lambda: all(each.get("/readyz")[0] == 200 for each in self.workers), 300)
        eventually(lambda: self.partitions_read() == PARTITIONS, 300)
        eventually(caught_up, 300)

    def victim(self):
        return self.workers.pop(self.random.randrange(len(self.workers)))

    def kill(self):
        self.burst()
        self.victim().process.kill()
        killed_at = time.monotonic()
        self.start_worker()
        eventually(lambda: self.partitions_read() == PARTITIONS, 300)
        self.seconds["partitions read again after SIGKILL"].append(time.monotonic() - killed_at)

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
        eventually(lambda: "starting" in self.workers[-1].err, 300)
        self.burst()

    def leave(self):
        self.burst()
        leaving, start = self.victim(), time.monotonic()
        leaving.process.terminate()
        leaving.finish()
        self.seconds["exit after SIGTERM"].append(time.monotonic() - start)
        if not self.workers:
            self.start_worker()

    def restart_broker(self):
        self.burst()
        self.random.choice([self.broker.kill, self.broker.stop])()
        self.broker.start()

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
        seen = Counter()
        for record in rig.scan(topic):
            if topic == rig.dead:
                source = json.loads(dict(record.headers)["hushwire.source"])
            else:
                source = json.loads(record.value)["source"]
            seen[source["partition"], source["offset"]] += 1
        result.outputs += len(wanted)
        result.lost += len(wanted - seen.keys())
        result.unexpected += len(seen.keys() - wanted)
        result.repeated += seen.total() - len(seen)
    return result


def run(broker, delivery, faults, comments, seed=1, session_seconds=10, commit_first=False):
    with closing(Rig(broker.address, delivery, PARTITIONS)) as rig:
        storm = Storm(broker, rig, seed, -(-comments // len(faults)), session_seconds, commit_first)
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


def schedule(count, seed):
    """Every kind of fault in each round, in a random order."""
    shuffler = random.Random(seed)
    rounds = (shuffler.sample(FAULTS, len(FAULTS)) for _ in range(count))
    return [fault for shuffled in rounds for fault in shuffled][:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--delivery", choices=MODES, default=MODES[0])
    parser.add_argument("--comments", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--commit-first", action="store_true")
    options = parser.parse_args()
    faults = schedule(options.faults, options.seed)
    with LocalBroker() as broker:
        result, seconds = run(
            broker, options.delivery, faults, options.comments, options.seed,
            commit_first=options.commit_first,
        )  # fmt: skip
    print(options.delivery, dict(Counter(faults)), result, sep="\n")
    for name, each in seconds.items():
        print(f"{name}: at most {max(each):.1f} s, of {len(each)}")
    sys.exit(0 if result.passes(options.delivery) else 1)


if __name__ == "__main__":
    main()
