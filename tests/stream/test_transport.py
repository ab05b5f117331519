import socket
from types import SimpleNamespace

from kafka.net.transport import KafkaTCPTransport

from hushwire.stream.transport import repair_transports


def test_a_brokers_last_words_are_read_before_its_disconnection():
    repair_transports()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"wrong password")
        theirs.close()
        transport = SimpleNamespace(_sock=ours)
        assert KafkaTCPTransport._sock_recv(transport) == (b"wrong password", None)
        assert "closed" in str(KafkaTCPTransport._sock_recv(transport)[1])
