"""Topic to topic on a real broker: our worker against a plain one, and the delay of a verdict."""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import cycle, islice

import numpy as np
import psutil
from confluent_kafka import Consumer, Producer
from kafka.errors import RetriableError

from hushwire.sandbox.broker import LocalBroker
from hushwire_export.quality.tables import markdown_table
from tests.stream.rig import ABUSE, MODES, InProcess, Rig, comment, eventually

_PARTITIONS = 4
_BACKLOG = 800_000
_MOST_SECONDS = 10
_WARM_UP_SECONDS = 8  # For the broker's JVM.
_DEFAULTS = {"consumer": {}}
"""In place of the tests' impatient settings."""


def _rate(rig: Rig, worker: InProcess, group: str) -> float:
    """Comments per CPU-second of the worker, between its first commit and its last."""
    process, marks = psutil.Process(worker.process.pid), []
    with rig.admin() as admin:
        while not marks or (marks[-1][0] < _BACKLOG and marks[-1][1] < marks[0][1] + _MOST_SECONDS):
            assert worker.process.poll() is None, worker.err
            done = 0
            with suppress(RetriableError):  # A new broker has no coordinator yet.
                done = sum(at.offset for at in admin.list_group_offsets(group)[group].values())
            if done > (marks[-1][0] if marks else 0):
                marks.append((done, sum(process.cpu_times()[:2])))
            time.sleep(0.02)
    worker.process.kill()
    (first, began), (last, ended) = marks[0], marks[-1]
    return (last - first) / (ended - began)


def throughput(broker: LocalBroker, texts: list[str], presets: list[str]) -> str:
    with closing(Rig(broker.address, partitions=_PARTITIONS)) as rig:
        rig.flood(
            [comment(*pair) for pair in enumerate(islice(cycle(texts), _BACKLOG))], _PARTITIONS
        )
        rig.create(rig.flagged, _PARTITIONS)
        plain = rig.launch(
            *(broker.address, rig.name, rig.input, rig.flagged),
            program=("-m", "benchmarks.baseline_worker"),
        )
        baseline = _rate(rig, plain, rig.name)
        rows = [["confluent-kafka and alt-profanity-check", MODES[0], round(baseline), "1.0"]]
        for preset in presets:
            for mode in MODES:
                kafka = _DEFAULTS | {"group_id": uuid.uuid4().hex, "delivery": mode}
                worker = rig.launch("run", kafka=kafka, model={"preset": preset})
                rate = _rate(rig, worker, kafka["group_id"])
                rows.append([preset, mode, round(rate), f"{rate / baseline:.1f}"])
    return markdown_table(
        ["Worker", "Delivery", "Comments per CPU-second", "Times the first"], rows
    )


def _delays(rig: Rig, texts: list[str], per_second: int, seconds: int) -> Iterator[float]:
    """From when a comment was due to be produced until a consumer has read its verdict."""
    servers = {"bootstrap.servers": rig.address, "socket.nagle.disable": True}
    producer = Producer(servers | {"linger.ms": 5})
    consumer = Consumer(servers | {"group.id": uuid.uuid4().hex, "auto.offset.reset": "earliest"})
    consumer.subscribe([rig.flagged])
    producer.produce(rig.input, comment(None, ABUSE))
    eventually(lambda: consumer.poll(0.1))
    began, sent = time.monotonic(), 0
    while (now := time.monotonic()) < began + seconds + 1:
        while sent < min(now - began, seconds) * per_second:
            producer.produce(
                rig.input, comment(began + sent / per_second, texts[sent % len(texts)])
            )
            sent += 1
        producer.poll(0)
        for message in consumer.consume(100, 0.001):
            if (due := json.loads(message.value())["id"]) > began + _WARM_UP_SECONDS:
                yield time.monotonic() - due
    consumer.close()


def latency(broker: LocalBroker, texts: list[str], per_second: int = 1000) -> str:
    rows = []
    for mode in MODES:
        with closing(Rig(broker.address, mode, _PARTITIONS)) as rig:
            worker = rig.launch("run", kafka=_DEFAULTS, model={"preset": "balanced"})
            eventually(lambda worker=worker: worker.get("/readyz")[0] == 200)
            delays = 1000 * np.array(list(_delays(rig, texts, per_second, seconds=20)))
            rows.append([mode, len(delays), *(f"{np.percentile(delays, p):.0f}" for p in (50, 99))])
    return markdown_table([f"At {per_second:,} a second", "Flagged", "p50, ms", "p99, ms"], rows)
