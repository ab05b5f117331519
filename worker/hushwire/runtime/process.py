"""What the parts of one long-running process share."""

import threading
from pathlib import Path

from hushwire.settings import Settings
from hushwire.telemetry.health import Health
from hushwire.telemetry.metrics import Metrics


class Process:
    """`config` is the settings file to watch. Setting `stop` asks every part to finish."""

    def __init__(self, settings: Settings, config: Path | None = None) -> None:
        self.settings, self.config = settings, config
        self.metrics, self.health = Metrics(), Health(settings.worker.stuck_seconds)
        self.stop = threading.Event()
