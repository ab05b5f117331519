"""Recreate the input topic, and restore its log from a backup, under workers on three brokers.

    python3 dev.py bench rewinds

Offsets repeat after both, so this goes by the comments' ids. It exits 1 unless every record that
still exists has a verdict.
"""

import json
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from kafka.errors import KafkaError

from benchmarks.faults import PARTITIONS, Storm
from hushwire.sandbox.broker import LocalBroker
from hushwire_export.quality.tables import markdown_table
from tests.stream.cluster import Cluster
from tests.stream.rig import MODES, Rig, eventually


def write(storm, comments):
    storm.burst_size = comments
    storm.burst()
    storm.wait_until_sent()


def recreate(storm, comments):
    """The workers are paused, so that the new topic may outgrow the old one unseen."""
    rig = storm.rig
    for worker in storm.workers:
        worker.process.send_signal(signal.SIGSTOP)
    with rig.admin() as admin:
        admin.delete_topics([rig.input])

    def created():
        with suppress(KafkaError):
            rig.create(rig.input, PARTITIONS)
            return True

    eventually(created)
    write(storm, comments)
    for worker in storm.workers:
        worker.process.send_signal(signal.SIGCONT)


def restore(storm, comments):
    """Only the input goes back. The group's commits stay, and so lie past its end."""
    brokers = storm.cluster.brokers.values()

    def while_down(change):
        for broker in brokers:
            broker.kill()
        for broker in brokers:
            for log in list((broker.folder / "data").glob(f"{storm.rig.input}-*")):
                change(log, Path(backups, f"{broker.port}-{log.name}"))
        with ThreadPoolExecutor() as threads:
            list(threads.map(LocalBroker.start, brokers))
        storm.cluster.heal()

    def put_back(log, backup):
        shutil.rmtree(log)
        shutil.copytree(backup, log)

    with tempfile.TemporaryDirectory() as backups:
        while_down(shutil.copytree)
        write(storm, 12_000)
        storm.settle()
        for worker in storm.workers:
            worker.process.send_signal(signal.SIGSTOP)
        while_down(put_back)
    write(storm, comments)
    for worker in storm.workers:
        worker.process.send_signal(signal.SIGCONT)


def unjudged(rig):
    """How many comments the input holds, and how many of them have no verdict."""
    ids = set()
    for record in rig.scan(rig.input):
        with suppress(ValueError):
            ids.add(json.loads(record.value)["id"])
    return len(ids), len(ids - set(rig.ids(rig.verdicts)))


def main():
    rows = []
    for delivery in MODES:
        with Cluster() as cluster, closing(Rig(cluster.address, delivery, PARTITIONS)) as rig:
            storm = Storm(cluster, rig, seed=1, burst=0)
            storm.start_worker()
            storm.start_worker()
            write(storm, 12_000)
            # Each time, the log ends up first longer than the workers knew it, and then shorter.
            for fault in (recreate, restore):
                for comments in (30_000, 3000):
                    storm.settle()
                    fault(storm, comments)
                    storm.settle()
                    rows.append([delivery, fault.__name__, comments, *unjudged(rig)])
                    print(*rows[-1], file=sys.stderr)
    print(markdown_table(["Delivery", "Fault", "Written after", "Comments", "No verdict"], rows))
    sys.exit(int(any(row[-1] for row in rows)))


if __name__ == "__main__":
    main()
