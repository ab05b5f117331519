"""Limits on what one client may hold: bytes of headers, time, and a place among the connections.

They apply before any key is checked, so they protect a server from strangers too.
"""

import asyncio
from http import HTTPStatus
from operator import attrgetter

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hushwire.http.refusals import RefusalError

MOST_HEADER_BYTES = 32 << 10
MOST_PIPELINED = 64
MOST_CONNECTIONS = 4096
HEADER_SECONDS, BODY_SECONDS = 10.0, 30.0
KEEP_ALIVE_SECONDS = 75
"""Longer than proxies keep an idle connection, or they would now and then reuse a closed one."""
_SPARE_FILES = 128


def connection_limit() -> int:
    """Let this process open enough files if it may, and return the connections that then fit."""
    try:
        import resource
    except ModuleNotFoundError:  # Windows has no such limit.
        return MOST_CONNECTIONS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MOST_CONNECTIONS + _SPARE_FILES
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return max(allowed - _SPARE_FILES, allowed // 2)


class Connection(HttpToolsProtocol):
    """Uvicorn's own has no limit on headers, and waits for ever for a request that has begun."""

    limit = MOST_CONNECTIONS

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._header_bytes, self._receiving = 0, False
        self._wait(HEADER_SECONDS)
        self._timer = self.loop.call_later(1, self._check)
        if len(self.connections) > self.limit:
            # Turning the newcomer away would let silent connections lock everyone out.
            waiting = [c for c in self.connections if isinstance(c, Connection) and c._waiting]
            oldest = min(waiting, key=attrgetter("_since"))
            oldest._refuse(503, "The server has too many connections, and this one was idle.")

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """The parser keeps a header until it ends, so it is fed no more than the limit allows."""
        super().data_received(b"")  # Only to stop Uvicorn's timer for idle connections.
        while data and not self.transport.is_closing():
            room = MOST_HEADER_BYTES - self._header_bytes
            piece, data = data[:room], data[room:]
            self._header_bytes += len(piece)
            try:
                self.parser.feed_data(piece)
            except HttpParserUpgrade as upgrade:
                data = self._without_upgrade() + piece[upgrade.args[0] :] + data
                self.parser, self._header_bytes = HttpRequestParser(self), 0
            except HttpParserError:
                self._refuse(400, "This is not an HTTP request.")
            if self._header_bytes >= MOST_HEADER_BYTES:
                self._refuse(431, f"The URL and headers are over {MOST_HEADER_BYTES} bytes.")
            elif len(self.pipeline) > MOST_PIPELINED:
                self._refuse(429, "Too many requests were sent without waiting for a reply.")

    def on_message_begin(self) -> None:
        self._receiving = True
        self._wait(HEADER_SECONDS)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        self._wait(BODY_SECONDS)
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0  # What follows may be a chunk's header, or trailers.
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes, self._receiving = 0, False
        self._wait(KEEP_ALIVE_SECONDS)
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self._receiving:
            self._wait(KEEP_ALIVE_SECONDS)
        super().on_response_complete()

    def _without_upgrade(self) -> bytes:
        """The request's head again. Java's client offers HTTP/2, and the parser drops its body."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            self._refuse(400, "This server is not a proxy.")
        headers = (b"%s: %s" % pair for pair in self.headers if pair[0] != b"upgrade")
        return b"\r\n".join([b"%s %s HTTP/%s" % (method, self.url, version), *headers, b"", b""])

    def _wait(self, seconds: float) -> None:
        self._since, self._patience = self.loop.time(), seconds

    @property
    def _answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _waiting(self) -> bool:
        """Whether the next move is the client's: to send, or to read what it was sent."""
        return self._receiving or self.flow.write_paused or not self._answering

    def _check(self) -> None:
        # One timer a second costs less than one for each request.
        self._timer = self.loop.call_later(1, self._check)
        if self._waiting and self.loop.time() - self._since > self._patience:
            self._refuse(408, "The request took too long to arrive.")

    def _refuse(self, status: int, message: str) -> None:
        """End the connection, and say why unless the client would take it for another reply."""
        # After a whole exchange, a client that reuses the connection would read this as its reply.
        idle = self.cycle is not None and not self._receiving and status in (408, 503)
        replying = self._answering and (self.cycle.response_started or bool(self.pipeline))
        if not (idle or replying or self.transport.is_closing()):
            body = RefusalError(status, message).response().body
            head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
            head += f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
            self.transport.write(head.encode() + body)
        if self._answering:
            self.cycle.disconnected = True
        self.connections.discard(self)
        # Not `close`, which waits for a client that may never read.
        self.transport.abort()
