"""The consume loop, and recovery: after any failure, reconnect and resume from the last commit."""

import logging
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Protocol

from hushwire.errors import HushwireError
from hushwire.kafka.admin import Admin, PartitionCounts, Topic
from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.errors import RequestError, TooLargeError, UnavailableError
from hushwire.kafka.reader import GroupReader
from hushwire.kafka.records import Offsets, Partition, Records
from hushwire.runtime.process import Process
from hushwire.settings.stream import InputSettings
from hushwire.stream.delivery import Delivery
from hushwire.stream.history import former_topic_ids
from hushwire.stream.pacing import BatchSize
from hushwire.stream.reporting import ProgressReporter
from hushwire.stream.topics import MissingInputError, check_inputs, place_group
from hushwire.telemetry import catalogue
from hushwire.telemetry.logs import describe

log = logging.getLogger(__name__)

# Each batch costs three round trips. On a quiet topic, let a few comments gather between them.
_SHORTEST_TURN_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 5

Processed = tuple[list[RecordBatch], Callable[[], None]]
"""What to publish, and what to call once it has been committed."""


class Work(Protocol):
    """What a loop does with the topics that `input` names. All calls come from the loop's thread.

    A partition's records are processed only between its `gained` and its `lost`. After any
    failure every partition is lost, and what was not committed is processed again.
    """

    input: InputSettings

    def prepare(self, admin: Admin, inputs: PartitionCounts) -> dict[str, Topic]:
        """Describe the topics to publish to. Called each time that the loop connects."""

    def gained(self, starts: Offsets) -> None:
        """Rebuild any state from the records before these offsets, where reading resumes."""
        return

    def process(self, records: Records, topics: Mapping[str, Topic]) -> Processed: ...

    def lost(self, partitions: set[Partition]) -> None:
        """Drop their state. Another member may already have them, so publish nothing."""
        return


class Loop:
    """One member of the group. `run` returns when told to stop, with its last batch committed."""

    def __init__(self, process: Process, work: Work, until: Offsets | None = None) -> None:
        settings, self._work, self._until = process.settings, work, until
        self._kafka, self._idle_seconds = settings.kafka, settings.worker.until_idle
        self._metrics, self._health, self._stop = process.metrics, process.health, process.stop
        self._name = settings.kafka.instance_id or uuid.uuid4().hex
        self._size = BatchSize(settings.worker.batch_seconds)
        self._settings, self._progress = settings, ProgressReporter(process.metrics)
        self._started = False
        self._failures = 0
        self._refused: dict[str, int] = {}
        self._member_id = ""

    def run(self) -> None:
        self._connected(False)
        while not self._stop.is_set():
            try:
                self._session()
            except (RequestError, UnavailableError, ConnectionError) as error:
                self._metrics.replace(catalogue.LAG, {})
                self._size.shrink()
                self._recover(error)
            except HushwireError:
                raise
            except Exception as error:
                # A traceback would end with the error's message, which may quote a comment.
                raise HushwireError(
                    f"the worker failed with {describe(error)}. Its last batch will be read again."
                ) from None

    def _session(self) -> None:
        with Admin(self._kafka) as admin:
            inputs = check_inputs(admin, self._work.input)
            topics = self._work.prepare(admin, inputs)
            if not self._started:
                former = former_topic_ids(admin, self._settings, inputs)
                self._progress.note_topic_ids(former.items())
                place_group(admin, self._kafka, inputs, recreated=bool(former))
                self._started, self._failures = True, 0
        for name, size in self._refused.items():
            # Where a topic's limit can't be read, or is not the one that applies, go by a refusal.
            if topics[name].max_bytes > size:
                topics[name] = replace(topics[name], max_bytes=size * 3 // 4)
        self._health.beat()
        with (
            closing(GroupReader(self._kafka, self._work.input, self._until)) as reader,
            closing(Delivery(self._kafka, reader, self._name, self._pause)) as delivery,
        ):
            reader.take_over(self._member_id)
            try:
                self._consume(reader, delivery, topics)
            finally:
                self._member_id = reader.member.member_id
                self._connected(False)
                if reader.held:
                    self._work.lost(reader.held)

    def _consume(self, reader: GroupReader, delivery: Delivery, topics: dict[str, Topic]) -> None:
        busy_at, patience = time.monotonic(), self._idle_seconds
        while not self._stop.is_set():
            self._health.beat()
            records = reader.poll(self._size.records, self._size.size)
            polled_at = time.monotonic()
            self._connected(reader.connected)
            self._watch_for_stall(reader, records)
            lost, gained = reader.take_changes()
            if lost:
                self._work.lost(lost)
            if gained:
                self._work.gained(gained)
            if records:
                self._progress.report(reader)  # If publishing stalls, this batch shows as lag.
                self._handle(records, delivery, topics)
            else:
                delivery.finish([])  # Transaction markers and retention move offsets too.
            self._progress.report(reader)
            caught_up = reader.caught_up()
            if records or caught_up:
                self._failures = 0
            if records or not caught_up:
                busy_at = time.monotonic()
            if caught_up and patience is not None and time.monotonic() - busy_at >= patience:
                self._stop.set()
            elif records and caught_up:
                self._stop.wait(polled_at + _SHORTEST_TURN_SECONDS - time.monotonic())

    def _handle(self, records: Records, delivery: Delivery, topics: dict[str, Topic]) -> None:
        start = time.perf_counter()
        batches, on_commit = self._work.process(records, topics)
        processed_at = time.perf_counter()
        # A batch far over the size asked for holds a large record, which no shrinking would help.
        delivery.allow_time_for(batches if records.size > 2 * self._size.size else [])
        delivery.finish(batches)
        self._health.note_progress()
        self._metrics.add(catalogue.STEP_SECONDS, time.perf_counter() - processed_at, "deliver")
        seconds = processed_at - start, delivery.publish_seconds
        self._size.learn(len(records.values), records.size, *seconds)
        on_commit()

    def _watch_for_stall(self, reader: GroupReader, records: Records | None) -> None:
        if records or any((lag := reader.lag()).values()):
            self._health.note_work()
        elif reader.caught_up() or (reader.connected and not lag):
            self._health.note_progress()

    def _connected(self, connected: bool) -> None:
        self._health.serving = connected
        self._metrics.set(catalogue.DISCONNECTED, int(not connected))

    def _recover(self, error: Exception) -> None:
        if isinstance(error, RequestError) and error.misconfigured:
            group = self._kafka.group_id
            raise HushwireError(f'{error.misconfigured} (group "{group}").') from None
        if not isinstance(error, TooLargeError):
            self._refused.clear()
        elif self._failures:  # The first time, it is enough to read the topic's limit again.
            self._refused[error.topic] = error.size
        # Someone trying Hushwire out may well start the worker before the first producer.
        named = {"topics", "pattern"} & self._work.input.model_fields_set
        if self._started or (isinstance(error, MissingInputError) and not named):
            self._pause(error)
        elif isinstance(error, UnavailableError):
            raise error
        else:
            raise HushwireError(f"Kafka refused the checks at start: {error}") from None

    def _pause(self, error: Exception) -> bool:
        """Log a failure and back off. False if the worker was told to stop."""
        self._health.beat()
        self._metrics.add(catalogue.RETRIES, 1)
        seconds = min(0.1 * 2 ** min(self._failures, 10), _LONGEST_PAUSE_SECONDS)
        self._failures += 1
        cause = str(error) if isinstance(error, HushwireError) else describe(error)
        log.warning("trying again; nothing is lost", extra={"cause": cause, "after": seconds})
        return not self._stop.wait(seconds)
