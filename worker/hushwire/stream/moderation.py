"""Moderation as the loop's work: decode the records, judge them, and compose what is published."""

import gc
import logging
import time
from collections.abc import Mapping

from hushwire.kafka.admin import Admin, PartitionCounts, Topic
from hushwire.kafka.records import Records
from hushwire.runtime.model import LiveModel
from hushwire.runtime.process import Process
from hushwire.stream.decoding import Decoded, Decoder
from hushwire.stream.judging import judge
from hushwire.stream.loop import Loop, Processed, Work
from hushwire.stream.messages import Composer
from hushwire.stream.reporting import Reporter
from hushwire.stream.topics import prepare_outputs
from hushwire.telemetry import catalogue

log = logging.getLogger(__name__)


def moderate(process: Process) -> None:
    """Moderate until told to stop, or until idle."""
    live = LiveModel(process.settings, process.metrics, process.config)
    loop = Loop(process, Moderation(process, live))
    # What is loaded by now lives for good. The collector need not walk it again and again.
    gc.freeze()
    log.info("starting", extra={"delivery": process.settings.kafka.delivery})
    with live:
        loop.run()
    log.info("stopped")


class Moderation(Work):
    """Each comment is judged alone, so there is no state to rebuild or to drop."""

    def __init__(self, process: Process, live: LiveModel) -> None:
        self.input, self._output = process.settings.input, process.settings.output
        self._live, self._metrics = live, process.metrics
        self._decoder = Decoder(self.input)
        self._composer = Composer(process.settings)
        self._reporter = Reporter(process.metrics)
        self._idle_routes: list[str] = []
        self._check_routes()

    def _check_routes(self) -> None:
        """Only a warning, as a bundle or a policy that is loaded later may bring the label."""
        idle = sorted(self._output.label_topics.keys() - self._live.moderator.verdict_labels)
        if idle and idle != self._idle_routes:
            message = "output.label_topics has labels that neither the model nor a phrase gives"
            log.warning(message, extra={"labels": idle})
        self._idle_routes = idle

    def prepare(self, admin: Admin, inputs: PartitionCounts) -> dict[str, Topic]:
        return prepare_outputs(admin, self._output, max(inputs.values()))

    def decode(self, records: Records) -> Decoded:
        return self._decoder.decode(records.values, records.any_large)

    def process(self, records: Records, topics: Mapping[str, Topic]) -> Processed:
        self._check_routes()
        start = time.perf_counter()
        decoded = self.decode(records)
        decoded_at = time.perf_counter()
        judged = judge(self._live, decoded, self._output)
        judged_at = time.perf_counter()
        builders = self._composer.compose(records, decoded, judged, topics)
        batches = [batch for builder in builders for batch in builder.build()]
        encoded_at = time.perf_counter()

        def count() -> None:
            self._metrics.add(catalogue.STEP_SECONDS, decoded_at - start, "decode")
            self._metrics.add(catalogue.STEP_SECONDS, encoded_at - judged_at, "encode")
            self._metrics.add(catalogue.TRUNCATED, sum(each.truncated for each in builders))
            self._reporter.count(records, decoded, judged)

        return batches, count
