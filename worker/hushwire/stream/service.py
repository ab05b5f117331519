"""What `hushwire run` does in each worker process."""

import gc
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hushwire.errors import HushwireError
from hushwire.runtime.model import LiveModel
from hushwire.settings import Settings
from hushwire.stream.pipeline import Pipeline
from hushwire.stream.worker import Worker
from hushwire.telemetry.health import Health
from hushwire.telemetry.logs import describe
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)


def moderate(
    settings: Settings, config: Path | None, metrics: Metrics, health: Health, stop: threading.Event
) -> None:
    """Moderate until `stop` is set, or until idle. The settings file `config` is watched."""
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
