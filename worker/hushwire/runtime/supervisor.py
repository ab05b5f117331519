"""Running a service in this process, or in several that are kept alive, behind one /metrics."""

import logging
import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path

from hushwire.errors import HushwireError
from hushwire.runtime.signals import DRAIN_SECONDS, stop_on_signal
from hushwire.settings import Settings
from hushwire.telemetry import catalogue
from hushwire.telemetry.endpoints import Endpoints, serve_endpoints
from hushwire.telemetry.health import Health
from hushwire.telemetry.logs import configure_logs
from hushwire.telemetry.metrics import Metrics, Snapshot, counts_only, merge

log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.5
_RESTART_SECONDS = 1

Service = Callable[[Settings, Path | None, Metrics, Health, threading.Event], None]
"""Works until the event is set. It must be a module-level function, for a child to import."""


def run_service(service: Service, settings: Settings, config: Path | None) -> None:
    """Run `worker.processes` copies of a service until a signal, with logs and endpoints."""
    configure_logs(settings.log)
    if settings.worker.processes > 1:
        Supervisor(service, settings, config).run()
        return
    metrics, health = Metrics(), Health(settings.worker.stuck_seconds)
    endpoints = Endpoints(metrics.snapshot, health)
    with stop_on_signal() as stop, serve_endpoints(endpoints, settings.metrics):
        service(settings, config, metrics, health, stop)


@dataclass(frozen=True)
class Report:
    """What a child last said of itself."""

    snapshot: Snapshot = field(default_factory=dict)
    live: bool = True
    ready: bool = False
    error: str | None = None


def _child_main(
    service: Service, settings: Settings, config: Path | None, parent: Connection
) -> None:
    configure_logs(settings.log)
    metrics, health = Metrics(), Health(settings.worker.stuck_seconds)
    finished, error = threading.Event(), None

    def report() -> None:
        try:
            while not finished.wait(_REPORT_SECONDS):
                parent.send(Report(metrics.snapshot(), health.live, health.ready))
            parent.send(Report(metrics.snapshot(), error=error))
        except OSError:
            stop.set()  # The supervisor is gone, and would leave this process unwatched.

    with stop_on_signal() as stop:
        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            service(settings, config, metrics, health, stop)
        except (HushwireError, OSError) as fault:
            error = str(fault)
        finished.set()
        reporter.join()


class _Child:
    def __init__(
        self, service: Service, settings: Settings, config: Path | None, number: int
    ) -> None:
        if name := settings.kafka.instance_id:
            kafka = settings.kafka.model_copy(update={"instance_id": f"{name}-{number}"})
            settings = settings.model_copy(update={"kafka": kafka})
        # Neither Kafka's clients nor ONNX Runtime survive a fork.
        context = multiprocessing.get_context("spawn")
        self.reports, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_child_main, args=(service, settings, config, sender))
        self.process.start()
        sender.close()
        self.report = Report()
        self.heard = Health(settings.worker.stuck_seconds)


class Supervisor:
    """A child that dies is replaced. One that names a fault of the set-up stops them all."""

    def __init__(self, service: Service, settings: Settings, config: Path | None) -> None:
        self._service, self._settings, self._config = service, settings, config
        self._lock = threading.Lock()
        self._own = Metrics()
        self._ended: Snapshot = {}
        self._children: dict[int, _Child] = {}
        self._due = dict.fromkeys(range(settings.worker.processes), 0.0)

    @property
    def live(self) -> bool:
        with self._lock:
            return all(each.report.live and each.heard.live for each in self._children.values())

    @property
    def ready(self) -> bool:
        with self._lock:
            ready = [child.report.ready for child in self._children.values()]
            return bool(ready) and all(ready) and not self._due

    def snapshot(self) -> Snapshot:
        with self._lock:
            running = [child.report.snapshot for child in self._children.values()]
            return merge([self._own.snapshot(), self._ended, *running])

    def run(self) -> None:
        with (
            stop_on_signal(DRAIN_SECONDS + 0.8) as stop,
            serve_endpoints(Endpoints(self.snapshot, self), self._settings.metrics),
        ):
            try:
                while (self._children or self._due) and not stop.is_set():
                    self._start_due()
                    self._listen()
            finally:
                drained = self._drain()
        if not drained:
            raise HushwireError("a worker could not drain; its last batch will be read again.")

    def _start_due(self) -> None:
        for number, due in list(self._due.items()):
            if due <= time.monotonic():
                child = _Child(self._service, self._settings, self._config, number)
                with self._lock:
                    self._children[number] = child
                    del self._due[number]

    def _listen(self) -> None:
        readable = wait([child.reports for child in self._children.values()], timeout=0.1)
        for number, child in list(self._children.items()):
            if child.reports in readable:
                try:
                    child.report = child.reports.recv()
                    child.heard.beat()
                except (EOFError, OSError):
                    self._reap(number, child)
                if child.report.error:
                    raise HushwireError(child.report.error)

    def _reap(self, number: int, child: _Child) -> None:
        child.process.join()
        child.reports.close()
        status = child.process.exitcode
        with self._lock:
            # Its counts stay in the sum, or Prometheus would take the drop for a reset.
            self._ended = merge([self._ended, counts_only(child.report.snapshot)])
            del self._children[number]
            if status == 0 and self._settings.worker.until_idle is not None:
                return
            self._due[number] = time.monotonic() + _RESTART_SECONDS
        self._own.add(catalogue.RESTARTS, 1)
        log.error(
            "a worker ended; replacing it", extra={"child": child.process.pid, "exit": status}
        )

    def _drain(self) -> bool:
        children = list(self._children.values())
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + DRAIN_SECONDS + 0.3
        for child in children:
            # Keep reading, as a child can't exit while its last report fills the pipe.
            with suppress(EOFError, OSError):
                while child.reports.poll(max(deadline - time.monotonic(), 0)):
                    child.reports.recv()
            child.process.join(max(deadline - time.monotonic(), 0))
            child.process.kill()
        # A child that the signal itself ended had not begun to consume.
        return all(child.process.exitcode in (0, -15) for child in children)
