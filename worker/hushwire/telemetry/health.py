"""What /healthz and /readyz answer."""

import time

STALLED_SECONDS = 10


class Health:
    """Live while its loop keeps calling `beat`, whether or not that loop finds work to do.

    Ready while it is `serving`, unless work has waited too long for a commit.
    """

    def __init__(self, stuck_seconds: float) -> None:
        self.serving = False
        self._stuck_seconds = stuck_seconds
        self._work_since: float | None = None
        self.beat()

    def beat(self) -> None:
        self.last_beat = time.monotonic()

    def note_work(self) -> None:
        """There is something to commit. Its wait lasts, across failures, until `note_progress`."""
        self._work_since = self._work_since or time.monotonic()

    def note_progress(self) -> None:
        self._work_since = None

    @property
    def live(self) -> bool:
        return time.monotonic() - self.last_beat < self._stuck_seconds

    @property
    def ready(self) -> bool:
        since = self._work_since
        return self.serving and (since is None or time.monotonic() - since < STALLED_SECONDS)
