"""/metrics, /healthz and /readyz, and a small server for processes that have no other."""

import errno
import logging
import socket
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from hushwire.errors import HushwireError
from hushwire.telemetry.health import Health
from hushwire.telemetry.metrics import Metrics
from hushwire.telemetry.settings import MetricsSettings

log = logging.getLogger(__name__)
_MOST_CONNECTIONS = 32
_TEXT = "text/plain; charset=utf-8"


class Endpoints:
    """The answers alone, so that any web server can give them."""

    PATHS = ("/metrics", "/healthz", "/readyz")

    def __init__(self, metrics: Metrics, health: Health) -> None:
        self._health = health
        self._registry = CollectorRegistry()
        self._registry.register(metrics)
        ProcessCollector(registry=self._registry)

    def answer(self, path: str) -> tuple[int, bytes, str]:
        """The status, the body and its type."""
        match path:
            case "/metrics":
                page = generate_latest(self._registry)
                return 200, page, "text/plain; version=0.0.4; charset=utf-8"
            case "/healthz":
                return (200, b"ok\n", _TEXT) if self._health.live else (503, b"stuck\n", _TEXT)
            case "/readyz":
                return (200, b"ok\n", _TEXT) if self._health.ready else (503, b"not ready\n", _TEXT)
        return 404, f"Try {', '.join(self.PATHS)}\n".encode(), _TEXT


@contextmanager
def serve_endpoints(endpoints: Endpoints, settings: MetricsSettings) -> Iterator[int]:
    """Answer from a background thread for the length of the block. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body, media_type = endpoints.answer(self.path.partition("?")[0])
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", media_type)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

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
        request_queue_size = 128
        daemon_threads = True
        latest: deque[Any] = deque()

        def process_request(self, request: Any, client_address: Any) -> None:
            # A probe is answered at once. Silent connections must not use up the worker's files.
            self.latest.append(request)
            if len(self.latest) > _MOST_CONNECTIONS:
                with suppress(OSError):
                    self.latest.popleft().shutdown(socket.SHUT_RDWR)
            super().process_request(request, client_address)

        def handle_error(self, request: Any, client_address: Any) -> None:
            """A connection that breaks is its client's affair."""
            if not isinstance(sys.exception(), OSError):
                super().handle_error(request, client_address)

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
