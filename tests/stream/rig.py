"""Topics of one test's own on a real broker, and workers on them, in a thread or a process."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
import uuid
from base64 import urlsafe_b64encode
from contextlib import closing, contextmanager
from functools import cache

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from prometheus_client.parser import text_string_to_metric_families

from hushwire import Moderator
from hushwire.kafka import wire
from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.writer import BatchWriter
from hushwire.runtime.model import LiveModel
from hushwire.runtime.process import Process
from hushwire.sandbox.broker import free_port
from hushwire.settings import Settings
from hushwire.settings.kafka import KafkaSettings
from hushwire.stream.loop import Loop
from hushwire.stream.moderation import Moderation

ABUSE, KIND = "you are a stupid idiot", "thanks for the helpful answer"
MODES = ["at-least-once", "exactly-once"]


@cache
def fast():
    return Moderator.load(preset="fast")


def comment(id, text=ABUSE, **fields):
    return json.dumps({"id": id, "text": text, **fields}).encode()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Spied:
    """The real model, except that `spy` sees each batch first."""

    def __init__(self, spy):
        self.spy, self.sizes = spy, []

    def __getattr__(self, name):
        return getattr(fast(), name)

    def judge(self, texts, communities=None):
        self.sizes.append(len(texts))
        self.spy(texts)
        return fast().judge(texts, communities)


class Rig:
    def __init__(self, address, delivery="at-least-once", partitions=1):
        self.address, self.delivery = address, delivery
        self.name = f"t{uuid.uuid4().hex[:10]}"
        self.input, self.flagged, self.dead, self.verdicts = (
            f"{self.name}.{part}" for part in ("in", "flagged", "dead", "verdicts")
        )
        self.processes = []
        self.create(self.input, partitions)

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address))

    def create(self, topic, partitions=1, **configs):
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        with self.admin() as admin:
            admin.create_topics({topic: {"num_partitions": partitions, "configs": configs}})
            admin.wait_for_topics([topic])

    def source(self, offset, partition=0):
        """The `source` of a record in the input topic that exists now."""
        with self.admin() as admin:
            [topic] = admin.describe_topics([self.input])
        spelled = urlsafe_b64encode(uuid.UUID(topic["topic_id"]).bytes)[:22].decode()
        return {"topic": self.input, "topic_id": spelled, "partition": partition, "offset": offset}

    def configure(self, topic, **configs):
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        with self.admin() as admin:
            admin.alter_configs([ConfigResource("topic", topic, configs)])

    def config(self, topic):
        """The settings that the topic was given."""
        with self.admin() as admin:
            given = admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
        return {key: entry["value"] for key, entry in given.items()}

    def producer(self, **options):
        options = {"max_request_size": 4 << 20, "linger_ms": 5, "retry_backoff_ms": 10} | options
        return closing(KafkaProducer(bootstrap_servers=self.address, **options))

    def send(self, *records, topic=None, **options):
        """Each record is a value, or the arguments of `KafkaProducer.send`."""
        with self.producer(**options) as producer:
            sends = [
                producer.send(topic or self.input, **(r if isinstance(r, dict) else {"value": r}))
                for r in records
            ]
            for send in sends:
                send.get(30)

    def flood(self, values, partitions):
        """Send many values quickly, spread over the input's partitions."""
        self.send_in_bulk(
            {n: [(None, value, ()) for value in values[n::partitions]] for n in range(partitions)}
        )

    def send_in_bulk(self, messages):
        """For each of the input's partitions, triples of a key, a value and headers."""
        batches = [
            RecordBatch(self.input, partition, count, body)
            for partition, own in messages.items()
            for count, body in wire.pack(map(wire.encode, own), 1 << 18)
        ]
        patient = {"delivery_timeout_ms": 120_000}
        kafka = KafkaSettings(bootstrap_servers=self.address, producer=patient)
        with closing(BatchWriter(kafka)) as writer:
            assert not writer.send(batches)

    def read(self, topic):
        return list(self.scan(topic))

    def scan(self, topic):
        """Committed records, through the library's own unaltered consumer."""
        options = {"isolation_level": "read_committed", "fetch_max_wait_ms": 20}
        with closing(KafkaConsumer(bootstrap_servers=self.address, **options)) as consumer:
            partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
            if not partitions:
                return
            consumer.assign(partitions)
            with self.admin() as admin:
                ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
            for partition, start in consumer.beginning_offsets(partitions).items():
                consumer.seek(partition, start)
            while any(consumer.position(partition) < end.offset for partition, end in ends.items()):
                for records in consumer.poll(50, 5000).values():
                    yield from records

    def values(self, topic=None):
        return [json.loads(record.value) for record in self.read(topic or self.flagged)]

    def ids(self, topic=None):
        return [record["id"] for record in self.values(topic)]

    def committed(self):
        with self.admin() as admin:
            return sum(at.offset for at in admin.list_group_offsets(self.name)[self.name].values())

    def sections(self, **changes):
        sections = {
            "kafka": {
                "bootstrap_servers": self.address,
                "group_id": self.name,
                "delivery": self.delivery,
                "consumer": {"fetch_max_wait_ms": 50, "heartbeat_interval_ms": 200},
            },
            "input": {} if "pattern" in changes.get("input", {}) else {"topics": self.input},
            "output": {"flagged_topic": self.flagged, "dead_letter_topic": self.dead},
            "model": {"preset": "fast"},
        }
        return {name: sections.get(name, {}) | changes.get(name, {}) for name in sections | changes}

    def worker(self, moderator=None, work=None, **changes):
        return InThread(Settings(**self.sections(**changes)), moderator or fast(), work)

    def drain(self, moderator=None, worker=None, **changes):
        """Run a worker until it has caught up, and return it."""
        running = self.worker(moderator, worker={"until_idle": 0} | (worker or {}), **changes)
        running.worker.run()
        return running

    def launch(self, *arguments, env=None, program=("-m", "hushwire"), **changes):
        command = [sys.executable, *program, *arguments]
        self.processes.append(InProcess(command, self.sections(**changes), env or {}))
        return self.processes[-1]

    def close(self):
        for each in self.processes:
            each.process.kill()
            each.process.wait()


class InThread:
    def __init__(self, settings, moderator, work=None):
        process = Process(settings)
        self.metrics, self.health, self.stop = process.metrics, process.health, process.stop
        self.live = LiveModel(settings, self.metrics, moderator=moderator)
        self.worker = Loop(process, work or Moderation(process, self.live))
        self.error = None

    def count(self, name, *labels):
        return self.metrics.snapshot().get((f"hushwire_{name}", labels), 0)

    def lag(self):
        snapshot = self.metrics.snapshot()
        return {key[1]: value for key, value in snapshot.items() if key[0].endswith("lag_records")}

    def _run(self):
        try:
            self.worker.run()
        except Exception as error:
            self.error = error

    @contextmanager
    def running(self):
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self.stop.set()
            thread.join(60)
        assert not thread.is_alive()
        if self.error:
            raise self.error


class InProcess:
    def __init__(self, command, sections, env):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.port = free_port()
        variables = {
            f"HUSHWIRE_{section}__{key}".upper(): (
                json.dumps(value) if isinstance(value, dict | list | bool) else str(value)
            )
            for section, values in (sections | {"metrics": {"port": self.port}}).items()
            for key, value in values.items()
        }
        self.process = subprocess.Popen(
            command,
            env=os.environ | variables | env,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    @property
    def err(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def finish(self):
        self.out, _ = self.process.communicate(timeout=120)
        assert "Traceback" not in self.err, self.err
        return self.process.returncode

    def get(self, path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=10) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""
        except OSError:
            assert self.process.poll() is None, self.err
            return None, ""

    def total(self, name):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return sum(s.value for family in families for s in family.samples if s.name == name)
