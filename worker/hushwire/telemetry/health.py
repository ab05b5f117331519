"""What /healthz and /readyz answer."""

import time


class Health:
    """Live while its loop keeps calling `beat`, whether or not that loop finds work to do."""

    def __init__(self, stuck_seconds: float) -> None:
        self.ready = False
        self._stuck_seconds = stuck_seconds
        self.beat()

    def beat(self) -> None:
        self.last_beat = time.monotonic()

    @property
    def live(self) -> bool:
        return time.monotonic() - self.last_beat < self._stuck_seconds
