"""The HTTP server as a process: its address, logs, signals and model."""

import gc
import ipaddress
import logging
import os
import socket
import threading
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from hushwire.errors import HushwireError
from hushwire.http.app import build_app
from hushwire.http.connection import KEEP_ALIVE_SECONDS, Connection, connection_limit
from hushwire.http.perspective.suggest import Suggestions
from hushwire.runtime.model import LiveModel
from hushwire.runtime.process import Process
from hushwire.runtime.signals import stop_on_signal
from hushwire.settings import Settings
from hushwire.settings.http import HttpSettings
from hushwire.telemetry.endpoints import Endpoints, serve_endpoints
from hushwire.telemetry.logs import configure_logs

log = logging.getLogger(__name__)

_FINISH_SECONDS = 3
"""For the requests that have begun. Those still open are then refused, within the time to drain."""


def serve(settings: Settings, config: Path | None) -> None:
    """Answer requests until SIGTERM or Ctrl-C, and then finish those that have begun."""
    configure_logs(settings.log)
    process = Process(settings)
    metrics, health = process.metrics, process.health
    with stop_on_signal(process.stop), ExitStack() as stack:
        listener = stack.enter_context(bind(settings.http))
        if "port" in settings.metrics.model_fields_set:
            stack.enter_context(serve_endpoints(Endpoints(metrics, health), settings.metrics))
        suggestions = stack.enter_context(closing(Suggestions(settings)))
        live = stack.enter_context(LiveModel(settings, metrics, config))
        server = server_for(
            build_app(settings.http, live, suggestions, metrics, health), process.stop
        )
        # What is loaded by now lives for good. The collector need not walk it again and again.
        gc.freeze()
        listener.listen()
        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        log.info("listening", extra={"url": url})
        server.run([listener])
    log.info("stopped")


def server_for(app: FastAPI, stop: threading.Event) -> uvicorn.Server:
    class Server(uvicorn.Server):
        @contextmanager
        def capture_signals(self) -> Generator[None, None, None]:
            """They set `stop`, so that the time to drain counts from the signal."""
            yield

        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or stop.is_set()

    class Limited(Connection):
        limit = connection_limit()

    config = uvicorn.Config(
        app,
        http=Limited,
        ws="none",
        log_config=None,
        access_log=False,  # It would hold the keys that come in URLs.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_FINISH_SECONDS,
    )
    return Server(config)


def bind(settings: HttpSettings) -> socket.socket:
    """A socket that has its address, but is not yet listening."""
    place = f"{settings.host}:{settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise HushwireError(f"cannot listen on {place}: no such address. Change --host.") from None
    # Clients that are told "localhost" all try IPv4, but not all try IPv6.
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    check_exposure(str(address[0]), settings)
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # On Windows this would let two servers share a port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise HushwireError(
            f"cannot listen on {place}: {error.strerror}. Change --host or --port."
        ) from None
    return listener


def check_exposure(address: str, settings: HttpSettings) -> None:
    if settings.api_keys or settings.feedback_keys or ipaddress.ip_address(address).is_loopback:
        return
    if not settings.allow_anyone:
        raise HushwireError(
            f"other machines can reach {address}, and no API keys are set. Set "
            "HUSHWIRE_HTTP__API_KEYS, or pass --allow-anyone to serve whoever connects."
        )
    log.warning("no API keys are set: anyone who can connect may score comments")
