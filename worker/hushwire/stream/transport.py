"""A repair to the way in which kafka-python reads a socket.

It drops what arrives just before a disconnection. That is how a broker answers a wrong password,
so the cause would be lost. It also reads only 4 KB a system call.
"""

import ssl
from typing import Any

from kafka.errors import KafkaConnectionError
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

_READ_BYTES = 1 << 16


def _receive(transport: Any) -> tuple[bytes, Exception | None]:
    parts, cause = [], "the broker closed the connection"
    try:
        while part := transport._sock.recv(_READ_BYTES):
            parts.append(part)
    except (BlockingIOError, InterruptedError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        return b"".join(parts), None
    except OSError as error:
        cause = str(error)
    # A closed socket stays readable, so the next call reports it.
    return b"".join(parts), None if parts else KafkaConnectionError(cause)


def repair_transports() -> None:
    KafkaTCPTransport._sock_recv = KafkaSSLTransport._sock_recv = _receive
