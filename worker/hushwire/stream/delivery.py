"""Publishing and committing: the delivery guarantee."""

import time
from collections.abc import Callable

from hushwire.kafka.batches import RecordBatch
from hushwire.kafka.reader import GroupReader
from hushwire.kafka.writer import BatchWriter
from hushwire.settings.kafka import KafkaSettings

# After this long the worker starts over, which also looks at the output topics afresh.
_RESEND_SECONDS = 30
# Outputs that can't be made smaller get time for a link of 20 KB a second.
_STEP_BYTES, _STEP_MS = 100_000, 5000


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
        self._transactional_id = f"{kafka.group_id}-{name}" if self._exactly_once else None
        self._writer, self._extra_ms = BatchWriter(kafka, self._transactional_id), 0
        self.publish_seconds = 0.0
        """How long the broker took to acknowledge the last batch's outputs."""

    def allow_time_for(self, batches: list[RecordBatch]) -> None:
        """Lengthen the time-outs by what these would take on a very slow link, until told anew."""
        extra_ms = sum(len(batch.body) for batch in batches) // _STEP_BYTES * _STEP_MS
        if extra_ms != self._extra_ms:
            self._extra_ms = extra_ms
            self._replace_writer()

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
        began = time.monotonic()
        while batches and (refused := self._writer.send(batches)):
            error = next(iter(refused.values()))
            # A transaction with a failed send can only be aborted. A transient error has been
            # retried until time ran out, and may need a smaller batch or a topic made anew.
            hopeless = self._exactly_once or error.transient or error.misconfigured
            if hopeless or time.monotonic() > began + _RESEND_SECONDS or not self._pause(error):
                raise error
            # Only these are sent again, so that one topic's refusal fills no other with repeats.
            batches = list(refused)
            self._replace_writer()
        self.publish_seconds = time.monotonic() - began

    def _replace_writer(self) -> None:
        self._writer.close()
        self._writer = BatchWriter(self._kafka, self._transactional_id, self._extra_ms)
