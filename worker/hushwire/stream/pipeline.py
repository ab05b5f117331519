"""One batch, from consumed records to a committed result."""

import time
from collections.abc import Mapping

from hushwire.runtime.model import LiveModel
from hushwire.settings import Settings
from hushwire.stream.decoding import Decoded, Decoder
from hushwire.stream.delivery import Delivery
from hushwire.stream.judging import judge
from hushwire.stream.outputs import Outputs
from hushwire.stream.records import Records
from hushwire.stream.tally import Tally
from hushwire.stream.topics import OutputTopic
from hushwire.telemetry import catalogue
from hushwire.telemetry.metrics import Metrics


class Pipeline:
    def __init__(self, settings: Settings, live: LiveModel, metrics: Metrics) -> None:
        self._live, self._metrics, self._output = live, metrics, settings.output
        self._decoder = Decoder(settings.input)
        self._outputs = Outputs(settings)
        self._tally = Tally(metrics)

    def decode(self, records: Records) -> tuple[Records, Decoded]:
        return records, self._decoder.decode(records.values)

    def handle(
        self, records: Records, topics: Mapping[str, OutputTopic], delivery: Delivery
    ) -> float:
        """Returns the seconds of work, not counting the wait for the broker."""
        moderator, start = self._live.moderator, time.perf_counter()
        records, decoded = self.decode(records)
        decoded_at = time.perf_counter()
        judged = judge(self._live, moderator, decoded, self._output)
        judged_at = time.perf_counter()
        boxes = self._outputs.compose(records, decoded, judged, moderator, topics)
        parcels = [parcel for box in boxes for parcel in box.parcels()]
        encoded_at = time.perf_counter()
        delivery.finish(parcels)

        self._metrics.add(catalogue.STEP_SECONDS, time.perf_counter() - encoded_at, "deliver")
        self._metrics.add(catalogue.STEP_SECONDS, encoded_at - judged_at, "encode")
        self._metrics.add(catalogue.STEP_SECONDS, decoded_at - start, "decode")
        self._metrics.add(catalogue.TRUNCATED, sum(box.truncated for box in boxes))
        self._tally.count(records, decoded, judged)
        return encoded_at - start
