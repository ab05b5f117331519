"""Publishing and committing: the delivery guarantee."""

import time
from collections.abc import Callable

from kafka import errors

from hushwire.settings.kafka import KafkaSettings
from hushwire.stream.clients import REQUEST_MS, connect
from hushwire.stream.intake import Intake
from hushwire.stream.producer import BulkProducer, Parcel

# After this long the worker starts over, which also looks at the output topics afresh.
_RESEND_SECONDS = 30


class ParcelTooLargeError(errors.KafkaError):  # type: ignore[misc]
    def __init__(self, parcel: Parcel) -> None:
        super().__init__(f"{parcel.partition.topic} refused a batch of {len(parcel.body)} bytes")
        self.parcel = parcel


class Delivery:
    """Once a call has raised, close this and its intake, and resume from the group's commits.

    `pause(error)` is called between attempts to publish, and returns False to give up.
    """

    def __init__(
        self, kafka: KafkaSettings, intake: Intake, name: str, pause: Callable[[Exception], bool]
    ) -> None:
        self._kafka, self._intake, self._pause = kafka, intake, pause
        self._exactly_once = kafka.delivery == "exactly-once"
        self._transactional_id = f"{kafka.group_id}-{name}" if self._exactly_once else None
        self._producer = self._connect()

    def finish(self, parcels: list[Parcel]) -> None:
        """Make all that was polled durable. A crash at any line repeats work but loses none."""
        offsets = self._intake.uncommitted()
        if not (offsets or parcels):
            return
        # 1. In a transaction, readers see nothing of what follows until step 3 succeeds.
        if self._exactly_once:
            self._producer.begin_transaction()
        # 2. Wait until the broker has acknowledged every output.
        self._publish(parcels)
        # 3. Only now may the group move past these comments. The broker refuses this from a
        #    zombie, whose membership is out of date, and its transaction never commits.
        if self._exactly_once:
            self._producer.commit_with(offsets, self._intake.member)
        else:
            self._intake.commit(offsets)
        self._intake.note_committed(offsets)

    def close(self) -> None:
        self._producer.abandon()

    def _publish(self, parcels: list[Parcel]) -> None:
        deadline = time.monotonic() + _RESEND_SECONDS
        while refused := self._send(parcels):
            error = next(iter(refused.values()))
            # A transaction with a failed send can only be aborted.
            if self._exactly_once or time.monotonic() > deadline or not self._pause(error):
                raise error
            # Other partitions are not sent again, so that an outage does not fill them with
            # repeats. These are sent whole, so that the newest verdict is still the last.
            failed = {parcel.partition for parcel in refused}
            parcels = [parcel for parcel in parcels if parcel.partition in failed]
            self._producer.abandon()
            self._producer = self._connect()

    def _send(self, parcels: list[Parcel]) -> dict[Parcel, Exception]:
        """`flush` hides failed sends, so ask each one."""
        refused: dict[Parcel, Exception] = {}
        if not parcels:
            return refused
        deadline = time.monotonic() + self._producer.config["delivery_timeout_ms"] / 1000 + 1
        for parcel, future in zip(parcels, self._producer.send_parcels(parcels), strict=True):
            try:
                future.get(max(deadline - time.monotonic(), 0.001))
            except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError):
                if (
                    not refused
                ):  # Later parcels fail with the first one's error, whatever their size.
                    raise ParcelTooLargeError(parcel) from None
                refused[parcel] = errors.MessageSizeTooLargeError()
            except errors.KafkaError as error:
                refused[parcel] = error
        return refused

    def _connect(self) -> BulkProducer:
        request_ms = int(self._kafka.producer.get("request_timeout_ms", REQUEST_MS))
        tunable = {
            "delivery_timeout_ms": request_ms + 5000,
            "max_block_ms": request_ms,
            # The first request of a transaction is often told to retry, and waits this long.
            "retry_backoff_ms": 5 if self._exactly_once else 50,
            "transaction_timeout_ms": 10_000,
        }
        producer = connect(
            BulkProducer,
            self._kafka,
            **tunable | self._kafka.producer,
            acks="all",
            allow_auto_create_topics=False,
            enable_idempotence=True,
            max_request_size=8 << 20,
            metrics_enabled=False,
            transactional_id=self._transactional_id,
        )
        if self._exactly_once:
            try:
                # This also ends whatever transaction the last producer of this name left open.
                producer.init_transactions()
            except errors.KafkaError:
                producer.abandon()
                raise
        return producer
