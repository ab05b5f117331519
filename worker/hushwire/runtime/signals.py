"""Being told to stop, from the keyboard or by a signal."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

log = logging.getLogger(__name__)

DRAIN_SECONDS = 4.0
_EXIT_SECONDS = 0.3
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def stop_on_signal(stop: threading.Event, seconds: float = DRAIN_SECONDS) -> Iterator[None]:
    """SIGTERM and SIGINT set `stop`. If the block then outlasts `seconds`, the process ends."""
    left = threading.Event()
    # A handler that took a lock could find it held by the very code that it interrupted.
    signalled, notify = os.pipe()

    def watch() -> None:
        os.read(signalled, 1)
        stop.set()
        if not left.wait(seconds - _EXIT_SECONDS):
            log.error("could not drain in time; what was not finished was not acknowledged")
            os._exit(1)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os.write(notify, b"!"))
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        left.set()


def _interrupt(*_: object) -> None:
    # An impatient second Ctrl-C must not cut the clean-up short.
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, SIGTERM or a closed terminal unwinds the block and counts as a normal end."""
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    for number, handler in before.items():
        if not (number.name == "SIGHUP" and handler == signal.SIG_IGN):  # As under nohup.
            signal.signal(number, _interrupt)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
