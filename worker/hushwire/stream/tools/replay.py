"""Sending dead letters through again, with today's settings and model.

Nothing is written to the input topics, where the platform's other consumers would see it twice.
A group of its own remembers which letters have been replayed.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby

from hushwire.kafka.admin import Admin, Topic
from hushwire.kafka.reader import Reader
from hushwire.kafka.records import Envelope, Records
from hushwire.runtime.model import LiveModel
from hushwire.runtime.process import Process
from hushwire.runtime.signals import stop_on_signal
from hushwire.settings import Settings
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.stream import InputSettings
from hushwire.stream.decoding import Decoded, Fault
from hushwire.stream.loop import Loop, Processed
from hushwire.stream.messages import CODE, OMITTED, REASON, SOURCE
from hushwire.stream.moderation import Moderation
from hushwire.stream.topics import check_inputs
from hushwire.telemetry import catalogue
from hushwire.telemetry.logs import configure_logs

_GONE = Fault("original_gone", "the dead letter has no value, and its source has been deleted")
_SEEK_BEYOND = 1000


def replay(settings: Settings) -> dict[str, int]:
    """Handle the letters that are there now, and return how many came to each outcome."""
    configure_logs(settings.log)
    group = {"group_id": f"{settings.kafka.group_id}.replay", "instance_id": None}
    kafka = settings.kafka.model_copy(update=group | {"start": "earliest"})
    worker = settings.worker.model_copy(update={"until_idle": 0})
    process = Process(settings.model_copy(update={"kafka": kafka, "worker": worker}))
    with stop_on_signal(process.stop):
        work = _Replay(process)
        with Admin(kafka) as admin:
            # Letters that fail again are added after these, and wait for the next replay.
            _, ends = admin.bounds(check_inputs(admin, work.input))
        Loop(process, work, ends).run()
    counts = process.metrics.snapshot()
    return {name: int(counts[catalogue.COMMENTS.name, (name,)]) for name in catalogue.OUTCOMES}


class _Originals(Records):
    """Dead letters as the records that they once were. A value that is gone is None."""

    def __init__(self, letters: Records, kafka: KafkaSettings) -> None:
        # Anything else, such as a forwarded tombstone, is not a dead letter.
        rows = {row: at for row, (letter, _) in enumerate(letters) if (at := _original(letter))}
        self.timestamps = letters.timestamps[list(rows)]
        self.any_large = True
        self._sources = list(rows.values())
        self.values = [letters.values[row] for row in rows]
        omitted = defaultdict(list)
        for row, letter in enumerate(letters.envelopes(list(rows))):
            if self.values[row] is None or OMITTED in dict(letter.headers):
                self.values[row] = None
                omitted[self._sources[row][:3]].append(row)
        for source, value in _read_again(kafka, sorted(omitted)) if omitted else ():
            for row in omitted.get(source[:3], ()):
                # In a topic that has been created again, that offset holds another comment.
                if self._sources[row].topic_id in (None, source.topic_id):
                    self._sources[row], self.values[row] = source, value

    def envelopes(self, rows: Sequence[int]) -> list[Envelope]:
        return [self._sources[row] for row in rows]


class _Replay(Moderation):
    def __init__(self, process: Process) -> None:
        super().__init__(process, LiveModel(process.settings, process.metrics))
        self.input = InputSettings(topics=(self._output.dead_letter_topic,))
        self._kafka = process.settings.kafka

    def process(self, records: Records, topics: Mapping[str, Topic]) -> Processed:
        return super().process(_Originals(records, self._kafka), topics)

    def decode(self, records: Records) -> Decoded:
        decoded = super().decode(records)
        gone = dict.fromkeys(decoded.tombstones, _GONE)
        return replace(decoded, faults=decoded.faults | gone, tombstones=[])


def _original(letter: Envelope) -> Envelope | None:
    try:
        place = json.loads(dict(letter.headers).get(SOURCE) or b"")
        source = str(place["topic"]), int(place["partition"]), int(place["offset"])
    except (ValueError, KeyError, TypeError):
        return None
    headers = [pair for pair in letter.headers if pair[0] not in (REASON, CODE, SOURCE, OMITTED)]
    return Envelope(*source, letter.key, headers, place.get("topic_id"))


def _read_again(
    kafka: KafkaSettings, places: list[tuple[str, int, int]]
) -> Iterator[tuple[Envelope, bytes | None]]:
    """The records that still exist at these sorted places, and those between two that are near."""
    with Admin(kafka) as admin:
        topics = list({place[0] for place in places}.intersection(admin.topic_names()))
        starts, ends = admin.bounds(admin.find(topics, "READ")) if topics else ({}, {})
    kept = [at for at in places if starts.get(at[:2], 0) <= at[2] < ends.get(at[:2], 0)]
    with closing(Reader(kafka)) as reader:
        for (partition, _), near in groupby(kept, lambda at: (at[:2], at[2] // _SEEK_BEYOND)):
            offsets = [at[2] for at in near]
            for records in reader.read({partition: offsets[0]}, {partition: offsets[-1] + 1}):
                yield from records
