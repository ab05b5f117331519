"""One client's connections to the brokers, of which any may be frozen or behind a slow link."""

import math
import random
import socket
import ssl
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from kafka import errors
from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.net.connection import KafkaConnection
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.consumer import FetchRequest

from hushwire.kafka.fetch_size import FetchSize

LOGIN_REFUSED = errors.SaslAuthenticationFailedError.__name__
_READ_BYTES = 1 << 16
_HEAD_START_MS = 500
_PAUSE_SECONDS = 0.2


class _Client(KafkaNetClient):  # type: ignore[misc]
    def await_ready(self, node_id: Any, timeout_ms: float = _HEAD_START_MS) -> bool:
        """False makes the producer look for its coordinator again, and then repeat its request.

        The library raises instead, on which the producer drops the request and waits for ever.
        """
        try:
            return bool(super().await_ready(node_id, min(timeout_ms, _HEAD_START_MS)))
        except errors.KafkaError:
            self.poll(_PAUSE_SECONDS * 1000)
            return False


class Brokers(KafkaConnectionManager):  # type: ignore[misc]
    """`cause` says why connecting failed, as the library only says "timed out"."""

    def __init__(self) -> None:
        self.client: Any = None
        self.cause, self.starting = "", True
        self._lost_at: dict[object, float] = {}
        self._fetch_size = FetchSize()

    def open(self, **configs: Any) -> Any:
        """The client's constructor calls this, with the options that the base class needs."""
        selector = NetworkSelector(**configs)
        super().__init__(selector, **configs)
        # The library does not pass a client's option of this name on.
        self.cluster.config["allow_auto_create_topics"] = False
        self.client = _Client(selector, self)
        return self.client

    def least_loaded_node(self) -> Any:
        """Whom to ask what any broker can answer: the one that was heard from last.

        The library chooses at random, and so meets both frozen brokers and stale metadata.
        """

        def promise(node: int) -> tuple[bool, float]:
            connection = self._conns.get(node)
            if connection and connection.connected and (transport := connection.transport):
                return not connection.paused, transport.last_read
            return False, -self._lost_at.get(node, 0)

        nodes = [each.node_id for each in self.cluster.brokers()]
        random.shuffle(nodes)
        return max((n for n in nodes if not self.connection_delay(n)), key=promise, default=None)

    def send(self, request: Any, node_id: Any = None, request_timeout_ms: Any = None) -> Any:
        if not isinstance(request, FetchRequest):
            return super().send(request, node_id, request_timeout_ms)
        learn = self._fetch_size.fit(request, node_id)
        return super().send(request, node_id, request_timeout_ms).add_both(learn)

    def get_connection(self, node_id: Any, *arguments: Any, **options: Any) -> Any:
        known = self._conns.get(node_id)
        connection = super().get_connection(node_id, *arguments, **options)
        if connection is not known:
            connection._request_timed_out = partial(self._time_out, connection)
            connection.init_future.add_errback(self._note_failure)
            connection.close_future.add_errback(
                lambda _: self._lost_at.update({node_id: time.monotonic()})
            )
        return connection

    async def look_again(self) -> None:
        """After a failure: find a broker that answers, and forget who led and coordinated what."""
        self.cluster._coordinators.clear()
        deadline = time.monotonic() + self.config["request_timeout_ms"] / 1000
        node = await self._first_to_answer(self.cluster.brokers(), deadline)
        with suppress(errors.KafkaError):
            await self.cluster.refresh_metadata(node)

    async def _do_bootstrap(self, deadline: float | None) -> None:
        """Learn the cluster's brokers from one of the given addresses, and connect to one."""
        deadline, given = deadline or math.inf, self.cluster.bootstrap_brokers()
        while not self.closed and time.monotonic() < deadline:
            if (node := await self._first_to_answer(given, deadline)) is not None:
                try:
                    await self.cluster.refresh_metadata(node)
                except errors.KafkaError as error:
                    self._note_failure(error)
            for each in given:
                self.close(each.node_id)
            if self.cluster.brokers():
                await self._first_to_answer(self.cluster.brokers(), deadline)
                self.cluster.start_refresh_loop()
                return
            await self._net.sleep(_PAUSE_SECONDS)
        raise errors.KafkaTimeoutError("no broker answered")

    async def _first_to_answer(self, brokers: list[Any], deadline: float) -> Any:
        """Try one broker after another, without giving up on those that are slow to answer."""
        untried, tried = random.sample(brokers, len(brokers)), []
        while not self.closed and (seconds := deadline - time.monotonic()) > 0:
            if untried:
                node = untried.pop().node_id
                with suppress(errors.KafkaError):
                    refresh = not self.cluster.is_bootstrap(node)
                    limit = max(min(seconds * 1000, self.config["request_timeout_ms"]), 1)
                    tried.append(self.get_connection(node, limit, refresh_metadata_on_err=refresh))
            if tried := [each for each in tried if not each.closed]:
                with suppress(errors.KafkaTimeoutError):
                    await self.wait_for(first_of([c.init_future for c in tried]), _HEAD_START_MS)
            elif not untried:
                break
            for connection in tried:
                if connection.connected:
                    return connection.node_id
        return None

    def _time_out(self, connection: Any, answer: Any, sent_at: float, due: float) -> None:
        """Wait while an answer is still arriving, unless a smaller one could be asked for."""
        if not (connection.closed or answer.is_done):
            later = connection.transport.last_read + self.config["request_timeout_ms"] / 1000
            if later > time.monotonic() and not self._fetch_size.can_shrink(connection.node_id):
                self._net.call_at(later, lambda: self._time_out(connection, answer, sent_at, later))
            else:
                KafkaConnection._request_timed_out(connection, answer, sent_at, due)

    def _note_failure(self, error: Exception) -> None:
        cause = str(error).removeprefix("KafkaConnectionError: ")
        # Asking again would not help with these, and may lock the account.
        if self.starting and (LOGIN_REFUSED in cause or "CERTIFICATE_VERIFY_FAILED" in cause):
            self.cause, self.closed = cause, True
        self.cause = self.cause or cause

    async def _build_transport(self, *arguments: Any, **options: Any) -> Any:
        transport = await super()._build_transport(*arguments, **options)
        transport._sock_recv = partial(_receive, transport._sock)
        return transport


def first_of(futures: Iterable[Any]) -> Any:
    """A future that succeeds as soon as one of these is done."""
    first = Future()
    for future in futures:
        future.add_both(lambda _: first.is_done or first.success(None))
    return first


def _receive(sock: socket.socket) -> tuple[bytes, Exception | None]:
    """Read all that has arrived, in large pieces.

    The library's own read drops what arrives just before a disconnection, which is how a broker
    answers a wrong password.
    """
    parts, cause = [], "the broker closed the connection"
    try:
        while part := sock.recv(_READ_BYTES):
            parts.append(part)
    except (BlockingIOError, InterruptedError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        return b"".join(parts), None
    except OSError as error:
        cause = str(error)
    # A closed socket stays readable, so the next call reports it.
    return b"".join(parts), None if parts else errors.KafkaConnectionError(cause)
