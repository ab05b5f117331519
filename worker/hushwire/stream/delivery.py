"""Publishing and committing: the delivery guarantee."""

import time
from collections.abc import Callable

from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.reader import GroupReader
from hushwire.kafka.writer import BatchWriter
from hushwire.settings.kafka import KafkaSettings

# After this long the worker starts over, which also looks at the output topics afresh.
_RESEND_SECONDS = 30


class Delivery:
    """Once a call has raised, close this and its reader, and resume from the group's commits.

    `pause(error)` is called between attempts to publish, and returns False to give up.
    """

    def __init__(
        self,
        kafka: KafkaSettings,
        reader: GroupReader,
        name: str,
        pause: Callable[[Exception], bool],
    ) -> None:
        self._kafka, self._reader, self._pause = kafka, reader, pause
        self._exactly_once = kafka.delivery == "exactly-once"
        self._writer = BatchWriter(
            kafka, f"{kafka.group_id}-{name}" if self._exactly_once else None
        )

    def finish(self, batches: list[RecordBatch]) -> None:
        """Make all that was polled durable. A crash at any line repeats work but loses none."""
        offsets = self._reader.uncommitted()
        if not (offsets or batches):
            return
        # 1. In a transaction, readers see nothing of what follows until step 3 succeeds.
        if self._exactly_once:
            self._writer.begin_transaction()
        # 2. Wait until the broker has acknowledged every output.
        self._publish(batches)
        # 3. Only now may the group move past these records. The broker refuses this from a
        #    zombie, whose membership is out of date, and its transaction never commits.
        if self._exactly_once:
            self._writer.commit_transaction(offsets, self._reader)
        else:
            self._reader.commit(offsets)
        self._reader.note_committed(offsets)

    def close(self) -> None:
        self._writer.close()

    def _publish(self, batches: list[RecordBatch]) -> None:
        deadline = time.monotonic() + _RESEND_SECONDS
        while batches and (refused := self._writer.send(batches)):
            error = next(iter(refused.values()))
            # A transaction with a failed send can only be aborted.
            if self._exactly_once or time.monotonic() > deadline or not self._pause(error):
                raise error
            # Other partitions are not sent again, so that an outage does not fill them with
            # repeats. These are sent whole, so that the newest verdict is still the last.
            failed = {(batch.topic, batch.partition) for batch in refused}
            batches = [batch for batch in batches if (batch.topic, batch.partition) in failed]
            self._writer.close()
            self._writer = BatchWriter(self._kafka)
