"""Sending dead letters through again, with today's settings and model.

Nothing is written to the input topics, where the platform's other consumers would see it twice.
A group of its own remembers which letters have been replayed.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

from hushwire.arrays import Indices
from hushwire.kafka.admin import Admin
from hushwire.kafka.reader import Reader
from hushwire.kafka.records import Envelope, Partition, PolledRecords, Records
from hushwire.runtime.model import LiveModel
from hushwire.runtime.signals import stop_on_signal
from hushwire.settings import Settings
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.stream import InputSettings
from hushwire.stream.decoding import Decoded, Fault
from hushwire.stream.loop import Loop
from hushwire.stream.messages import CODE, OMITTED, REASON, SOURCE
from hushwire.stream.moderation import Moderation, redacted_errors
from hushwire.stream.topics import check_inputs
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
    kafka = settings.kafka.model_copy(update=group | {"start": "earliest"})
    worker = settings.worker.model_copy(update={"until_idle": 0})
    settings = settings.model_copy(update={"kafka": kafka, "worker": worker})
    metrics, health = Metrics(), Health(worker.stuck_seconds)
    with stop_on_signal() as stop, redacted_errors():
        work = _Replay(settings, metrics)
        with Admin(kafka) as admin:
            # Letters that fail again are added after these, and wait for the next replay.
            _, ends = admin.bounds(check_inputs(admin, work.input))
        Loop(settings, work, metrics, health, stop, ends).run()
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


class _Replay(Moderation):
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        super().__init__(settings, LiveModel(settings, metrics), metrics)
        self.input = InputSettings(topics=(settings.output.dead_letter_topic,))
        self._kafka = settings.kafka

    def decode(self, polled: PolledRecords) -> tuple[Records, Decoded]:
        rows: list[int] = []
        originals, values = [], []
        # By partition and offset, the rows whose letters had to leave the value out.
        omitted: dict[Partition, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, (letter, value) in enumerate(polled):
            # Anything else, such as a forwarded tombstone, is not a dead letter.
            if original := _original(letter):
                if value is None or OMITTED in dict(letter.headers):
                    omitted[original[:2]][original.offset].append(len(rows))
                    value = None
                rows.append(row)
                originals.append(original)
                values.append(value)
        for source, value in _read_sources(self._kafka, omitted) if omitted else ():
            for row in omitted[source[:2]].get(source.offset, ()):
                originals[row], values[row] = source, value
        decoded = self._decoder.decode(values)
        decoded.faults |= dict.fromkeys(decoded.tombstones, _GONE)
        decoded.tombstones = []
        return _Restored(values, polled.timestamps[rows], originals), decoded


def _original(letter: Envelope) -> Envelope | None:
    try:
        place = json.loads(dict(letter.headers).get(SOURCE) or b"")
        source = str(place["topic"]), int(place["partition"]), int(place["offset"])
    except (ValueError, KeyError, TypeError):
        return None
    headers = [pair for pair in letter.headers if pair[0] not in (REASON, CODE, SOURCE, OMITTED)]
    return Envelope(*source, letter.key, headers)


def _read_sources(
    kafka: KafkaSettings, wanted: Mapping[Partition, Iterable[int]]
) -> Iterator[tuple[Envelope, bytes | None]]:
    """The records at these offsets that still exist, and those between two that are close."""
    with Admin(kafka) as admin:
        topics = list({topic for topic, _ in wanted}.intersection(admin.topic_names()))
        starts, ends = admin.bounds(admin.find(topics, "READ")) if topics else ({}, {})
    with closing(Reader(kafka)) as reader:
        for partition in wanted.keys() & ends.keys():
            kept = sorted(
                at for at in wanted[partition] if starts[partition] <= at < ends[partition]
            )
            for _, group in groupby(kept, lambda offset: offset // _SEEK_BEYOND):
                near = list(group)
                for records in reader.read({partition: near[0]}, {partition: near[-1] + 1}):
                    yield from records
