"""Sending dead letters through again, with today's settings and model.

Nothing is written to the input topics, where the platform's other consumers would see it twice.
A group of its own remembers which letters have been replayed.
"""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from kafka import KafkaConsumer, TopicPartition, errors

from hushwire.arrays import Indices
from hushwire.runtime.model import LiveModel
from hushwire.runtime.signals import stop_on_signal
from hushwire.settings import Settings
from hushwire.stream.clients import connect_admin
from hushwire.stream.decoding import Decoded, Fault
from hushwire.stream.intake import open_consumer
from hushwire.stream.outputs import CODE, OMITTED, REASON, SOURCE
from hushwire.stream.pipeline import Pipeline
from hushwire.stream.records import Consumed, Envelope, Records
from hushwire.stream.service import discreet_errors
from hushwire.stream.topics import check_inputs, offsets_at
from hushwire.stream.worker import Worker
from hushwire.telemetry import catalogue
from hushwire.telemetry.health import Health
from hushwire.telemetry.logs import configure_logs
from hushwire.telemetry.metrics import Metrics

_GONE = Fault("original_gone", "the dead letter has no value, and its source has been deleted")
_SEEK_BEYOND = 1000


def replay(settings: Settings) -> dict[str, int]:
    """Handle the letters that are there now, and return how many came to each outcome."""
    configure_logs(settings.log)
    group = {"group_id": f"{settings.kafka.group_id}.replay", "instance_id": None}
    source = {"topics": (settings.output.dead_letter_topic,), "pattern": None}
    # Copied without validation, which would refuse an output topic as the input.
    settings = settings.model_copy(
        update={
            "kafka": settings.kafka.model_copy(update=group | {"start": "earliest"}),
            "input": settings.input.model_copy(update=source),
            "worker": settings.worker.model_copy(update={"until_idle": 0}),
        }
    )
    metrics, health = Metrics(), Health(settings.worker.stuck_seconds)
    with stop_on_signal() as stop, discreet_errors():
        with connect_admin(settings.kafka) as admin:
            # Letters that fail again are added after these, and wait for the next replay.
            ends = offsets_at(admin, check_inputs(admin, settings), end=True)
        pipeline = _Replaying(settings, LiveModel(settings, metrics), metrics)
        Worker(settings, pipeline, metrics, health, stop, ends).run()
    counts = metrics.snapshot()
    return {name: int(counts[catalogue.COMMENTS.name, (name,)]) for name in catalogue.OUTCOMES}


@dataclass(frozen=True)
class _Restored:
    """Dead letters as the records that they once were."""

    values: list[bytes | None]
    timestamps: Indices
    originals: list[Envelope]

    def envelopes(self, rows: Sequence[int]) -> list[Envelope]:
        return [self.originals[row] for row in rows]


class _Replaying(Pipeline):
    def __init__(self, settings: Settings, live: LiveModel, metrics: Metrics) -> None:
        super().__init__(settings, live, metrics)
        self._kafka = settings.kafka

    def decode(self, records: Records) -> tuple[Records, Decoded]:
        rows, originals, values = [], [], []
        for row, letter in enumerate(records.envelopes(range(len(records.values)))):
            # Anything else, such as a forwarded tombstone, is not a dead letter.
            if original := _original(letter):
                rows.append(row)
                originals.append(original)
                values.append(None if OMITTED in dict(letter.headers) else records.values[row])
        restored = _Restored(values, records.timestamps[rows], originals)
        if None in values:
            self._fill(restored)
        _, decoded = super().decode(restored)
        decoded.faults |= dict.fromkeys(decoded.tombstones, _GONE)
        decoded.tombstones = []
        return restored, decoded

    def _fill(self, restored: _Restored) -> None:
        """Read from their source the records whose dead letters had to leave the value out."""
        wanted: dict[TopicPartition, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, source in enumerate(restored.originals):
            if restored.values[row] is None:
                wanted[TopicPartition(source.topic, source.partition)][source.offset].append(row)
        consumer, _ = open_consumer(self._kafka)
        with closing(consumer):
            for partition, rows in wanted.items():
                if partition.partition in consumer.partitions_for_topic(partition.topic):
                    for envelope, value in _read(consumer, partition, set(rows)):
                        for row in rows[envelope.offset]:
                            restored.originals[row], restored.values[row] = envelope, value


def _original(letter: Envelope) -> Envelope | None:
    try:
        place = json.loads(dict(letter.headers).get(SOURCE) or b"")
        source = str(place["topic"]), int(place["partition"]), int(place["offset"])
    except (ValueError, KeyError, TypeError):
        return None
    headers = [pair for pair in letter.headers if pair[0] not in (REASON, CODE, SOURCE, OMITTED)]
    return Envelope(*source, letter.key, headers)


def _read(
    consumer: KafkaConsumer, partition: TopicPartition, offsets: set[int]
) -> list[tuple[Envelope, bytes | None]]:
    consumer.assign([partition])
    first = consumer.beginning_offsets([partition])[partition]
    end = consumer.end_offsets([partition])[partition]
    found, position = [], -_SEEK_BEYOND - 1
    for offset in sorted(offset for offset in offsets if first <= offset < end):
        if offset - position > _SEEK_BEYOND:
            consumer.seek(partition, position := offset)
        deadline = time.monotonic() + 30
        while position <= offset:
            if time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"cannot read the originals in {partition.topic}")
            if runs := consumer.poll(500, _SEEK_BEYOND).get(partition):
                read = Consumed(runs)
                pairs = zip(read.envelopes(range(len(read.values))), read.values, strict=True)
                found += [pair for pair in pairs if pair[0].offset in offsets]
            position = consumer.position(partition, timeout_ms=500) or position
    return found
