import json
import socket
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx
import pytest

from hushwire.http import connection
from hushwire.telemetry.endpoints import Endpoints, serve_endpoints
from hushwire.telemetry.health import Health
from hushwire.telemetry.metrics import Metrics
from hushwire.telemetry.settings import MetricsSettings
from tests.http.rig import launched, serving
from tests.stream.rig import KIND

POST = b"POST /v1/score HTTP/1.1\r\nHost: x\r\n"
PROBE = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"


def connect(url, sent=b""):
    stream = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20)
    stream.sendall(sent)
    return stream


def last_words(stream):
    """All that the server sends until it hangs up."""
    said = b""
    with stream, suppress(ConnectionResetError):
        while piece := stream.recv(1 << 16):
            said += piece
    return said


def refusal(stream):
    head, _, body = last_words(stream).partition(b"\r\n\r\n")
    assert json.loads(body)["error"]["code"] == int(head.split()[1])
    return int(head.split()[1])


@pytest.mark.parametrize(
    "opening",
    [
        POST + b"X-Long: ",
        POST + b"A: b\r\n" * 5000,
        b"GET /?",
        POST + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\nTrailer: ",
    ],
    ids=["one header", "many", "url", "trailer"],
)
def test_endless_headers_are_cut_off(client, opening):
    stream = connect(client.url, opening)
    with pytest.raises(ConnectionError):
        for _ in range(1000):
            stream.sendall(b"a" * 65536)
    assert refusal(stream) == 431


def test_headers_under_the_limit_pass_however_large_the_body(client):
    assert client.score(KIND * 9000, headers={"Cookie": "c" * 30_000}).status_code == 200


def test_a_request_that_offers_an_upgrade_keeps_its_body(client):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AA"}
    for text in (KIND, KIND * 9000):
        assert len(client.score(text, headers=offer).raise_for_status().json()["results"]) == 1
    assert refusal(connect(client.url, b"CONNECT x:1 HTTP/1.1\r\n\r\n")) == 400


def test_what_is_not_http_gets_the_usual_envelope(client):
    assert refusal(connect(client.url, b"hello\r\n\r\n")) == 400


def test_silent_and_half_sent_requests_time_out(client, monkeypatch):
    for name in ("HEADER_SECONDS", "BODY_SECONDS", "KEEP_ALIVE_SECONDS"):
        monkeypatch.setattr(connection, name, 0.2)
    bodies = (POST + b"Content-Length: %d\r\n\r\n{" % size for size in (9, 90_000))
    halves = [b"", b"\r\n", POST, *bodies]
    idle, *streams = (connect(client.url, sent) for sent in [PROBE + b"\r\n", *halves])
    assert [refusal(stream) for stream in streams] == [408] * len(halves)
    assert last_words(idle).count(b"HTTP/1.1") == 1


def test_a_client_cannot_queue_requests_without_bound(client):
    assert last_words(connect(client.url, PROBE * 500)).count(b"200 OK") < 500
    closing = PROBE.replace(b"Host: x", b"Connection: close")
    assert last_words(connect(client.url, PROBE * 20 + closing)).count(b"200 OK") == 21


def test_silent_connections_make_way_for_a_client_that_speaks(monkeypatch):
    monkeypatch.setattr(connection, "MOST_CONNECTIONS", 20)
    monkeypatch.setattr(connection, "_SPARE_FILES", 0)
    with serving() as client, ExitStack() as stack:
        silent = [stack.enter_context(connect(client.url)) for _ in range(60)]
        assert client.score(KIND).status_code == 200
        assert refusal(silent[0]) == 503


def test_silent_connections_to_the_metrics_port_are_dropped_too():
    endpoints = Endpoints(Metrics(), Health(60))
    with serve_endpoints(endpoints, MetricsSettings(port=0)) as port, ExitStack() as stack:
        url = f"http://127.0.0.1:{port}/healthz"
        silent = [stack.enter_context(connect(url)) for _ in range(60)]
        assert httpx.get(url, trust_env=False).status_code == 200
        silent[0].settimeout(3)
        assert last_words(silent[0]) == b""


def test_a_stop_refuses_unfinished_requests_in_the_usual_envelope_and_exits_cleanly():
    with launched("--preset", "fast") as server:
        half = connect(server.url, POST + b"Content-Length: 50\r\n\r\n{")
        silent = connect(server.url)
        time.sleep(0.3)
        server.process.terminate()
        assert (refusal(half), last_words(silent)) == (503, b"")
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log()
