"""Batches sized by time, so that a slow model or link neither stalls the group nor delays exit."""

from dataclasses import dataclass

MAX_RECORDS, MAX_BYTES = 10_000, 4 << 20
_FIRST_RECORDS, _FIRST_BYTES = 16, 16 << 10
# Well within a transaction's time-out, and well above the round trips to a distant broker.
_PUBLISH_SECONDS = 1.5


@dataclass
class BatchSize:
    """Starts small, as nothing is known yet of the model's speed or the link's."""

    seconds: float
    records: int = _FIRST_RECORDS
    size: int = _FIRST_BYTES

    def learn(self, records: int, size: int, processing: float, publishing: float) -> None:
        """Take note of the seconds that a batch of `records` and `size` bytes took."""
        scale = 1 / max(processing / self.seconds, publishing / _PUBLISH_SECONDS, 1 / 4)
        # A small batch that was quick, as when the topic is quiet, is no reason to shrink.
        floor = (self.records, self.size) if scale >= 1 else (1, 1)
        self.records = min(max(int(records * scale), floor[0]), MAX_RECORDS)
        self.size = min(max(int(size * scale), floor[1]), MAX_BYTES)

    def shrink(self) -> None:
        """Start small again after a failure, which the batch's size may have caused."""
        self.records, self.size = min(self.records, _FIRST_RECORDS), min(self.size, _FIRST_BYTES)
