"""What /healthz and /readyz answer."""

import time
from typing import Protocol


class Status(Protocol):
    @property
    def live(self) -> bool: ...

    @property
    def ready(self) -> bool: ...


class Health:
    """Live while its loop keeps calling `beat`, whether or not that loop finds work to do."""

    def __init__(self, stuck_seconds: float) -> None:
        self.ready = False
        self._stuck_seconds = stuck_seconds
        self.beat()

    def beat(self) -> None:
        self._last_beat = time.monotonic()

    @property
    def live(self) -> bool:
        return time.monotonic() - self._last_beat < self._stuck_seconds
