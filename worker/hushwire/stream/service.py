"""A worker as a process: its logs, signals, model and endpoints."""

import gc
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hushwire.errors import HushwireError
from hushwire.live.model import LiveModel
from hushwire.settings import Settings
from hushwire.stream.pipeline import Pipeline
from hushwire.stream.worker import Worker
from hushwire.telemetry.endpoints import Endpoints, serve_endpoints
from hushwire.telemetry.health import Health
from hushwire.telemetry.logs import configure_logs, describe
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

DRAIN_SECONDS = 4.0


def run_worker(settings: Settings, config: Path | None) -> None:
    """Moderate in this process until a signal, or until idle. `config` is watched."""
    configure_logs(settings.log)
    metrics, health = Metrics(), Health(settings.worker.stuck_seconds)
    endpoints = Endpoints(metrics.snapshot, health)
    with stop_on_signal() as stop, serve_endpoints(endpoints, settings.metrics):
        work(settings, config, metrics, health, stop)


def work(
    settings: Settings, config: Path | None, metrics: Metrics, health: Health, stop: threading.Event
) -> None:
    live = LiveModel(settings, metrics, config)
    pipeline = Pipeline(settings, live, metrics)
    # What is loaded by now lives for good. The collector need not walk it again and again.
    gc.freeze()
    log.info("starting", extra={"delivery": settings.kafka.delivery})
    with live, discreet_errors():
        Worker(settings, pipeline, metrics, health, stop).run()
    log.info("stopped")


@contextmanager
def discreet_errors() -> Iterator[None]:
    """A traceback ends with the error's message, which may quote a comment."""
    try:
        yield
    except HushwireError:
        raise
    except Exception as error:
        raise HushwireError(
            f"the worker failed with {describe(error)}. Its last batch will be read again."
        ) from None


@contextmanager
def stop_on_signal(seconds: float = DRAIN_SECONDS) -> Iterator[threading.Event]:
    """SIGTERM and SIGINT set the event. If the block then outlasts `seconds`, the process ends."""
    stop, left = threading.Event(), threading.Event()
    # A handler that took a lock could find it held by the very code that it interrupted.
    signalled, notify = os.pipe()

    def watch() -> None:
        os.read(signalled, 1)
        stop.set()
        if not left.wait(seconds):
            log.error("could not drain in time; what was not committed will be read again")
            os._exit(1)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os.write(notify, b"!"))
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        left.set()
