"""One JSON object a line on standard error. Pass details as `extra`, and never a comment."""

import json
import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from hushwire.telemetry.settings import LogSettings

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_muted: list[str] = []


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


class Throttle:
    """Keeps a message that would repeat from being logged more than once in `seconds`."""

    def __init__(self, seconds: float = 30) -> None:
        self._seconds = seconds
        self._quiet_until: dict[object, float] = {}

    def allows(self, message: object = None) -> bool:
        now = time.monotonic()
        if due := now >= self._quiet_until.get(message, now):
            self._quiet_until[message] = now + self._seconds
        return due


@contextmanager
def muted(library: str) -> Iterator[None]:
    """Leave a library out of the log that `configure_logs` writes. Its loggers are not changed."""
    _muted.append(library)
    try:
        yield
    finally:
        _muted.remove(library)


def configure_logs(settings: LogSettings) -> None:
    # While a broker is down, its client says the same thing many times a second.
    throttle = Throttle(10)

    def wanted(record: logging.LogRecord) -> bool:
        library, place = record.name.partition(".")[0], (record.pathname, record.lineno)
        return library == "hushwire" or (library not in _muted and throttle.allows(place))

    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    handler.addFilter(wanted)
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    # At lower levels, libraries log whole requests: comments and credentials.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("hushwire").setLevel(level)
    logging.captureWarnings(True)
