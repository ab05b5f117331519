"""The consume loop, and recovery: after any failure, reconnect and resume from the last commit."""

import logging
import threading
import time
import uuid
from contextlib import closing
from dataclasses import replace

from kafka import errors

from hushwire.errors import HushwireError
from hushwire.settings import Settings
from hushwire.stream.clients import UnavailableError, connect_admin
from hushwire.stream.delivery import Delivery, ParcelTooLargeError
from hushwire.stream.intake import Ends, Intake
from hushwire.stream.pacing import Pace
from hushwire.stream.pipeline import Pipeline
from hushwire.stream.topics import (
    MissingInputError,
    OutputTopic,
    check_inputs,
    place_group,
    prepare_outputs,
)
from hushwire.telemetry import catalogue
from hushwire.telemetry.health import Health
from hushwire.telemetry.logs import describe
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

# Each batch costs three round trips. On a quiet topic, let a few comments gather between them.
_SHORTEST_TURN_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 5
_HOPELESS = {
    errors.FencedInstanceIdError: "another worker has joined with the same kafka.instance_id",
    errors.GroupAuthorizationFailedError: "this user needs READ permission on the group",
    errors.InconsistentGroupProtocolError: "the group has members that are not Hushwire workers",
    errors.InvalidSessionTimeoutError: "the broker refuses kafka.consumer.session_timeout_ms",
    errors.TransactionalIdAuthorizationFailedError: (
        "exactly-once needs WRITE permission on transactional ids that begin with the group's name"
    ),
}


class Worker:
    """One member of the group. `run` returns once `stop` is set, with its last batch committed."""

    def __init__(
        self,
        settings: Settings,
        pipeline: Pipeline,
        metrics: Metrics,
        health: Health,
        stop: threading.Event,
        until: Ends | None = None,
    ) -> None:
        self._until = until
        self._settings, self._pipeline = settings, pipeline
        self._metrics, self._health, self._stop = metrics, health, stop
        self._name = settings.kafka.instance_id or uuid.uuid4().hex
        self._pace = Pace(settings.worker.batch_seconds)
        self._started = False
        self._failures = 0
        self._topics: dict[str, OutputTopic] = {}
        self._refused: dict[str, int] = {}

    def run(self) -> None:
        self._connected(False)
        try:
            while not self._stop.is_set():
                try:
                    self._session()
                except (errors.KafkaError, UnavailableError, ConnectionError) as error:
                    self._connected(False)
                    self._metrics.replace(catalogue.LAG, {})
                    self._recover(error)
        finally:
            self._connected(False)

    def _session(self) -> None:
        settings = self._settings
        with connect_admin(settings.kafka) as admin:
            inputs = check_inputs(admin, settings)
            self._adopt(prepare_outputs(admin, settings, inputs))
            if not self._started:
                place_group(admin, settings, inputs)
                self._started, self._failures = True, 0
        self._health.beat()
        with (
            closing(Intake(settings, self._until)) as intake,
            closing(Delivery(settings.kafka, intake, self._name, self._pause)) as delivery,
        ):
            self._consume(intake, delivery)

    def _consume(self, intake: Intake, delivery: Delivery) -> None:
        busy_at, patience = time.monotonic(), self._settings.worker.until_idle
        while not self._stop.is_set():
            self._health.beat()
            records = intake.poll(self._pace.records, self._pace.size)
            polled_at = time.monotonic()
            self._connected(intake.connected)
            if records:
                self._report(intake)  # If publishing stalls, this batch shows as lag.
                seconds = self._pipeline.handle(records, self._topics, delivery)
                self._pace.learn(len(records.values), records.size, seconds)
            else:
                delivery.finish([])  # Transaction markers and retention move offsets too.
            self._report(intake)
            caught_up = intake.caught_up()
            if records or caught_up:
                self._failures = 0
            if records or not caught_up:
                busy_at = time.monotonic()
            if caught_up and patience is not None and time.monotonic() - busy_at >= patience:
                self._stop.set()
            elif records and caught_up:
                self._stop.wait(polled_at + _SHORTEST_TURN_SECONDS - time.monotonic())

    def _connected(self, connected: bool) -> None:
        self._health.ready = connected
        self._metrics.set(catalogue.DISCONNECTED, int(not connected))

    def _report(self, intake: Intake) -> None:
        lag = {(topic, str(number)): behind for (topic, number), behind in intake.lag().items()}
        self._metrics.replace(catalogue.LAG, lag)
        for (topic, number), count in intake.take_lost():
            self._metrics.add(catalogue.LOST, count)
            details = {"topic": topic, "partition": number, "count": count}
            log.error("retention deleted records before they were moderated", extra=details)

    def _adopt(self, topics: dict[str, OutputTopic]) -> None:
        """Where a topic's limit can't be read, or is not what binds, a refusal shows it."""
        for name, topic in topics.items():
            if (refused := self._refused.get(name)) and topic.max_bytes > refused:
                topics[name] = replace(topic, max_bytes=refused * 3 // 4)
        self._topics = topics

    def _recover(self, error: Exception) -> None:
        if cause := _HOPELESS.get(type(error)):
            raise HushwireError(f'{cause} (group "{self._settings.kafka.group_id}").') from None
        if not isinstance(error, ParcelTooLargeError):
            self._refused.clear()
        elif self._failures:  # The first time, it is enough to read the topic's limit again.
            self._refused[error.parcel.partition.topic] = len(error.parcel.body)
        # Someone trying Hushwire out may well start the worker before the first producer.
        named = {"topics", "pattern"} & self._settings.input.model_fields_set
        awaited = isinstance(error, MissingInputError) and not named
        if not self._started and not awaited:
            if isinstance(error, HushwireError):
                raise error
            if not isinstance(error, errors.RetriableError) or self._failures > 100:
                raise HushwireError(f"Kafka refused the checks at start: {error}") from None
            # A new cluster takes a moment to make its first group coordinator.
            self._failures += 1
            self._stop.wait(0.2)
        else:
            self._pause(error)

    def _pause(self, error: Exception) -> bool:
        """Log a failure and back off. False if the worker was told to stop."""
        self._health.beat()
        self._metrics.add(catalogue.RETRIES, 1)
        seconds = min(0.1 * 2 ** min(self._failures, 10), _LONGEST_PAUSE_SECONDS)
        self._failures += 1
        cause = (
            str(error) if isinstance(error, errors.KafkaError | HushwireError) else describe(error)
        )
        log.warning("trying again; nothing is lost", extra={"cause": cause, "after": seconds})
        return not self._stop.wait(seconds)
