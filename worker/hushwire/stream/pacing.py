"""Batches sized by time, so that a slow model neither stalls the group nor delays an exit."""

from dataclasses import dataclass

MAX_RECORDS, MAX_BYTES = 10_000, 4 << 20


@dataclass
class BatchSize:
    """Starts small, as nothing is known yet of the model's speed."""

    seconds: float
    records: int = 16
    size: int = 16 << 10

    def learn(self, records: int, size: int, seconds: float) -> None:
        scale = min(self.seconds / max(seconds, 1e-6), 4)
        # A small batch that was quick, as when the topic is quiet, is no reason to shrink.
        floor = (self.records, self.size) if scale >= 1 else (1, 1)
        self.records = min(max(int(records * scale), floor[0]), MAX_RECORDS)
        self.size = min(max(int(size * scale), floor[1]), MAX_BYTES)
