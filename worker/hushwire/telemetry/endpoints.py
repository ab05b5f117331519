"""/metrics, /healthz and /readyz, and a small server for processes that have no other."""

import errno
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import NamedTuple

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from hushwire.errors import HushwireError
from hushwire.telemetry.health import Status
from hushwire.telemetry.metrics import Snapshot, SnapshotCollector
from hushwire.telemetry.settings import MetricsSettings

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    status: int
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class Endpoints:
    """The answers alone, so that any web server can give them."""

    PATHS = ("/metrics", "/healthz", "/readyz")

    def __init__(self, snapshot: Callable[[], Snapshot], status: Status) -> None:
        self._status = status
        self._registry = CollectorRegistry()
        self._registry.register(SnapshotCollector(snapshot))
        ProcessCollector(registry=self._registry)

    def answer(self, path: str) -> Answer:
        match path:
            case "/metrics":
                text_format = "text/plain; version=0.0.4; charset=utf-8"
                return Answer(200, generate_latest(self._registry), text_format)
            case "/healthz":
                return Answer(200, b"ok\n") if self._status.live else Answer(503, b"stuck\n")
            case "/readyz":
                return Answer(200, b"ok\n") if self._status.ready else Answer(503, b"not ready\n")
        return Answer(404, f"Try {', '.join(self.PATHS)}\n".encode())


@contextmanager
def serve_endpoints(endpoints: Endpoints, settings: MetricsSettings) -> Iterator[int]:
    """Answer from a background thread for the length of the block. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            answer = endpoints.answer(self.path.partition("?")[0])
            with suppress(ConnectionError):
                self.send_response(answer.status)
                self.send_header("Content-Type", answer.content_type)
                self.send_header("Content-Length", str(len(answer.body)))
                self.end_headers()
                self.wfile.write(answer.body)

        def log_message(self, format: str, *args: object) -> None:
            """Probes and scrapes would drown the log."""

    with _bind(settings, Handler) as server:
        port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        log.info("serving metrics", extra={"host": settings.host, "port": port})
        try:
            yield port
        finally:
            server.shutdown()


def _bind(settings: MetricsSettings, handler: type[BaseHTTPRequestHandler]) -> ThreadingTCPServer:
    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        allow_reuse_address = True
        daemon_threads = True

    try:
        return Server((settings.host, settings.port), handler)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and "port" not in settings.model_fields_set:
            # A second worker on one machine should start without having to be configured.
            log.warning("the default metrics port is taken, so another is used")
            return Server((settings.host, 0), handler)
        raise HushwireError(
            f"cannot serve metrics on {settings.host}:{settings.port}: {error.strerror}. "
            "Change metrics.host or metrics.port."
        ) from None
