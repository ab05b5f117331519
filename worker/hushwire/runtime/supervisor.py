"""Running a service in this process, or in several that are kept alive, behind one /metrics."""

import logging
import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from hushwire.errors import HushwireError
from hushwire.runtime.process import Process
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

Service = Callable[[Process], None]
"""Works until it is told to stop. It must be a module-level function, for a child to import."""


def run_service(service: Service, settings: Settings, config: Path | None) -> None:
    """Run `worker.processes` copies of a service until a signal, with logs and endpoints."""
    configure_logs(settings.log)
    process, seconds = Process(settings, config), DRAIN_SECONDS
    if settings.worker.processes > 1:
        service, seconds = _Supervisor(service, process).run, DRAIN_SECONDS + 0.8
    endpoints = Endpoints(process.metrics, process.health)
    with stop_on_signal(process.stop, seconds), serve_endpoints(endpoints, settings.metrics):
        service(process)


def _child_main(
    service: Service, settings: Settings, config: Path | None, parent: Connection
) -> None:
    configure_logs(settings.log)
    process, finished, error = Process(settings, config), threading.Event(), None

    def report() -> None:
        try:
            while not finished.wait(_REPORT_SECONDS):
                parent.send((process.metrics.snapshot(), process.health, None))
            parent.send((process.metrics.snapshot(), process.health, error))
        except OSError:
            process.stop.set()  # The supervisor is gone, and would leave this process unwatched.

    with stop_on_signal(process.stop):
        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            service(process)
        except (HushwireError, OSError) as fault:
            error = str(fault)
        finished.set()
        reporter.join()


class _Child:
    """A process, with the metrics and the health that it last reported."""

    def __init__(self, service: Service, parent: Process, number: int) -> None:
        settings = parent.settings
        if name := settings.kafka.instance_id:
            kafka = settings.kafka.model_copy(update={"instance_id": f"{name}-{number}"})
            settings = settings.model_copy(update={"kafka": kafka})
        # Neither Kafka's clients nor ONNX Runtime survive a fork.
        context = multiprocessing.get_context("spawn")
        self.reports, sender = context.Pipe(duplex=False)
        arguments = (service, settings, parent.config, sender)
        self.process = context.Process(target=_child_main, args=arguments)
        self.process.start()
        sender.close()
        self.snapshot: Snapshot = {}
        self.health = Health(settings.worker.stuck_seconds)


class _Supervisor:
    """A child that dies is replaced. One that names a fault of the set-up stops them all."""

    def __init__(self, service: Service, process: Process) -> None:
        self._service, self._endless = service, process.settings.worker.until_idle is None
        self._ended = Metrics()
        self._children: dict[int, _Child] = {}
        self._due = dict.fromkeys(range(process.settings.worker.processes), 0.0)

    def run(self, process: Process) -> None:
        try:
            while (self._children or self._due) and not process.stop.is_set():
                for number in [n for n, due in self._due.items() if due <= time.monotonic()]:
                    self._children[number] = _Child(self._service, process, number)
                    del self._due[number]
                self._listen()
                self._sum_up(process.metrics, process.health)
        finally:
            drained = self._drain()
        if not drained:
            raise HushwireError("a worker could not drain; its last batch will be read again.")

    def _sum_up(self, metrics: Metrics, health: Health) -> None:
        children = self._children.values()
        metrics.restore(merge([self._ended.snapshot(), *(each.snapshot for each in children)]))
        health.serving = bool(children) and not self._due and all(c.health.ready for c in children)
        # The monotonic clock is the machine's, so a child that is stuck or silent shows here.
        health.last_beat = min([time.monotonic(), *(each.health.last_beat for each in children)])

    def _listen(self) -> None:
        readable = wait([child.reports for child in self._children.values()], timeout=0.1)
        for number, child in list(self._children.items()):
            if child.reports in readable:
                try:
                    child.snapshot, child.health, error = child.reports.recv()
                    if error:
                        raise HushwireError(error)
                except (EOFError, OSError):
                    self._reap(number)

    def _reap(self, number: int) -> None:
        child = self._children.pop(number)
        child.process.join()
        child.reports.close()
        # Its counts stay in the sum, or Prometheus would take the drop for a reset.
        self._ended.restore(merge([self._ended.snapshot(), counts_only(child.snapshot)]))
        if child.process.exitcode or self._endless:
            self._due[number] = time.monotonic() + _RESTART_SECONDS
            self._ended.add(catalogue.RESTARTS, 1)
            details = {"child": child.process.pid, "exit": child.process.exitcode}
            log.error("a worker ended; replacing it", extra=details)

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
