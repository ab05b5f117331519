"""Follows one thing that may change on disk, and reports how reloading it went."""

import logging
import time
from collections.abc import Callable

from hushwire.errors import HushwireError
from hushwire.telemetry import catalogue
from hushwire.telemetry.logs import describe
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 0.1
_RETRY_SECONDS = 15


class Watch:
    """Calls `reload` when `read` gives something new. It never raises.

    A failure is tried again now and then, as its cause may be a copy that was not yet complete.
    """

    def __init__(
        self,
        subject: catalogue.Reloaded,
        read: Callable[[], object],
        reload: Callable[[], None],
        metrics: Metrics,
        loaded: object = None,
    ) -> None:
        self._subject, self._read, self._reload, self._metrics = subject, read, reload, metrics
        self._state = loaded
        self._failure: str | None = None
        self._retry_at = 0.0
        metrics.set(catalogue.RELOAD_FAILING, 0, subject)
        for result in ("ok", "failed"):
            metrics.add(catalogue.RELOADS, 0, subject, result)

    def poll(self) -> None:
        before = self._state
        try:
            state = self._look()
            retry = self._failure is not None and time.monotonic() >= self._retry_at
            if state == before and not retry:
                return
            # An editor empties a file before it writes it, and an empty policy is a valid one.
            time.sleep(_SETTLE_SECONDS)
            if self._look() != state:
                return
            self._state = state
            self._reload()
        except Exception as error:
            cause = str(error) if isinstance(error, HushwireError | OSError) else describe(error)
            if (self._state, cause) != (before, self._failure):
                self._metrics.add(catalogue.RELOADS, 1, self._subject, "failed")
                details = {"subject": self._subject, "cause": cause}
                log.error("a reload failed; what was serving still is", extra=details)
            self._failure, self._retry_at = cause, time.monotonic() + _RETRY_SECONDS
        else:
            self._metrics.add(catalogue.RELOADS, 1, self._subject, "ok")
            self._failure = None
        self._metrics.set(catalogue.RELOAD_FAILING, int(self._failure is not None), self._subject)

    def _look(self) -> object:
        """What can't be read is a state like any other, and reloading it gives the real error."""
        try:
            return self._read()
        except (HushwireError, OSError) as error:
            return str(error)
