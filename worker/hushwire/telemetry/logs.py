"""One JSON object a line on standard error. Pass details as `extra`, and never a comment."""

import json
import logging
import time
import traceback
from datetime import UTC, datetime
from pathlib import Path

from hushwire.telemetry.settings import LogSettings

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_REPEAT_SECONDS = 10


def describe(error: BaseException) -> str:
    """An error's type and origin. Its message is left out, as it may quote a comment."""
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + where


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        line |= {key: value for key, value in vars(record).items() if key not in _BUILT_IN}
        if record.exc_info and record.exc_info[1]:
            line["error"] = describe(record.exc_info[1])
        return json.dumps(line, default=str)


class _Unrepeated(logging.Filter):
    """While a broker is down, its client says the same thing many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.partition(".")[0] == "hushwire":
            return True
        place, now = (record.pathname, record.lineno), time.monotonic()
        if now < self._last.get(place, -_REPEAT_SECONDS) + _REPEAT_SECONDS:
            return False
        self._last[place] = now
        return True


def configure_logs(settings: LogSettings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    handler.addFilter(_Unrepeated())
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    # At lower levels, libraries log whole requests: comments and credentials.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("hushwire").setLevel(level)
    logging.captureWarnings(True)
