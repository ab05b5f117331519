"""Moderation as the loop's work: decode the records, judge them, and compose what is published."""

import gc
import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hushwire.errors import HushwireError
from hushwire.kafka.admin import Admin, PartitionCounts, Topic
from hushwire.kafka.records import PolledRecords, Records
from hushwire.runtime.model import LiveModel
from hushwire.settings import Settings
from hushwire.stream.decoding import Decoded, Decoder
from hushwire.stream.judging import judge
from hushwire.stream.loop import Loop, Processed, Work
from hushwire.stream.messages import Composer
from hushwire.stream.reporting import Reporter
from hushwire.stream.topics import prepare_outputs
from hushwire.telemetry import catalogue
from hushwire.telemetry.health import Health
from hushwire.telemetry.logs import describe
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)


def moderate(
    settings: Settings, config: Path | None, metrics: Metrics, health: Health, stop: threading.Event
) -> None:
    """Moderate until `stop` is set, or until idle. The settings file `config` is watched."""
    live = LiveModel(settings, metrics, config)
    loop = Loop(settings, Moderation(settings, live, metrics), metrics, health, stop)
    # What is loaded by now lives for good. The collector need not walk it again and again.
    gc.freeze()
    log.info("starting", extra={"delivery": settings.kafka.delivery})
    with live, redacted_errors():
        loop.run()
    log.info("stopped")


@contextmanager
def redacted_errors() -> Iterator[None]:
    """Report an unexpected error without its message, which may quote a comment."""
    try:
        yield
    except HushwireError:
        raise
    except Exception as error:
        raise HushwireError(
            f"the worker failed with {describe(error)}. Its last batch will be read again."
        ) from None


class Moderation(Work):
    """Each comment is judged alone, so there is no state to rebuild or to drop."""

    def __init__(self, settings: Settings, live: LiveModel, metrics: Metrics) -> None:
        self.input, self._output = settings.input, settings.output
        self._live, self._metrics = live, metrics
        self._decoder = Decoder(settings.input)
        self._composer = Composer(settings)
        self._reporter = Reporter(metrics)

    def prepare(self, admin: Admin, inputs: PartitionCounts) -> dict[str, Topic]:
        return prepare_outputs(admin, self._output, max(inputs.values()))

    def decode(self, polled: PolledRecords) -> tuple[Records, Decoded]:
        return polled, self._decoder.decode(polled.values)

    def process(self, polled: PolledRecords, topics: Mapping[str, Topic]) -> Processed:
        moderator, start = self._live.moderator, time.perf_counter()
        records, decoded = self.decode(polled)
        decoded_at = time.perf_counter()
        judged = judge(self._live, moderator, decoded, self._output)
        judged_at = time.perf_counter()
        builders = self._composer.compose(records, decoded, judged, moderator, topics)
        batches = [batch for builder in builders for batch in builder.build()]
        encoded_at = time.perf_counter()

        def count() -> None:
            self._metrics.add(catalogue.STEP_SECONDS, decoded_at - start, "decode")
            self._metrics.add(catalogue.STEP_SECONDS, encoded_at - judged_at, "encode")
            self._metrics.add(catalogue.TRUNCATED, sum(each.truncated for each in builders))
            self._reporter.count(records, decoded, judged)

        return batches, count
