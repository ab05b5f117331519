import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.http.rig import ANALYZE, serving
from tests.stream.rig import KIND, Spied, eventually

LONG = f"{KIND}. " * 2000


@pytest.fixture(scope="module")
def keyed():
    with serving(http={"api_keys": "first,s+c/nd=", "feedback_keys": "third"}) as running:
        yield running


def status_of(client, head, start=""):
    """Send this header and the start of a body, and never the rest."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), 20) as connection:
        connection.sendall(
            f"POST /v1/score HTTP/1.1\r\nHost: here\r\n{head}\r\n\r\n{start}".encode()
        )
        return int(connection.recv(12).split()[1])


def test_with_no_keys_set_any_key_or_none_is_accepted(client):
    assert [client.analyze(key=key).status_code for key in (None, "", "é")] == [200] * 3


@pytest.mark.parametrize("key", ["first", "s+c/nd=", "third"])
def test_a_key_may_come_in_the_url_or_either_header(keyed, key):
    assert keyed.score(key=key).status_code == 200
    assert keyed.post(f"/v1/score?alt=json&key={key}", json={"texts": []}).status_code == 200
    assert keyed.score(headers={"Authorization": f"Bearer {key}"}).status_code == 200
    assert keyed.score(headers={"X-Goog-Api-Key": key}).status_code == 200


@pytest.mark.parametrize("key", [None, "", "firs", "firstt", "FIRST", "fírst", "first,third"])
def test_any_other_key_is_refused(keyed, key):
    assert (keyed.score(key=key).status_code, keyed.analyze(key=key).status_code) == (401, 401)


def test_metrics_need_a_key_but_probes_do_not(keyed):
    paths = ["/healthz", "/readyz", "/metrics", "/metrics?key=first"]
    assert [keyed.get(path).status_code for path in paths] == [200, 200, 401, 200]


def test_strangers_and_oversized_bodies_are_refused_before_the_body_is_sent(keyed, client):
    assert status_of(keyed, "Content-Length: 10") == 401
    assert status_of(client, "Content-Length: 1048577") == 413


def test_the_body_limit_is_exact_and_holds_without_a_content_length(client):
    body = b'{"comment": {"text": "hello"}, "requestedAttributes": {"TOXICITY": {}}}'.ljust(1 << 20)
    assert client.post(ANALYZE, content=iter([body])).status_code == 200
    for too_long in (body + b" ", iter([body, b" "])):
        error = client.post(ANALYZE, content=too_long).json()["error"]
        assert (error["code"], error["details"][0]["errorType"]) == (413, "COMMENT_TOO_LONG")


@pytest.mark.parametrize(
    ("text", "small_ones_get"), [(LONG, 200), (LONG[:20_000], 429)], ids=["large", "small"]
)
def test_a_full_queue_gives_429_and_large_requests_fill_only_their_own(text, small_ones_get):
    release = threading.Event()
    model = Spied(lambda texts: texts != [text] or release.wait(20))
    with serving(model, http={"max_queue": 1}) as client, ThreadPoolExecutor() as pool:
        model.sizes.clear()
        held = pool.submit(client.score, text)
        eventually(lambda: model.sizes)
        refused, small = client.score(text), client.score(KIND)
        release.set()
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert small.status_code == small_ones_get
        assert (held.result().status_code, client.score(text).status_code) == (200, 200)


def test_metrics_count_requests_and_comments_but_not_sentences():
    with serving() as client:
        client.analyze(f"{KIND}. {KIND}. {KIND}.", spanAnnotations=True)
        client.analyze("")
        client.score(KIND, KIND)
        lines = client.get("/metrics").text.splitlines()
    assert {
        'hushwire_comments_total{outcome="allow"} 3.0',
        'hushwire_http_requests_total{route="analyze",status="200"} 1.0',
        'hushwire_http_requests_total{route="analyze",status="400"} 1.0',
        'hushwire_http_request_seconds_count{route="analyze"} 2.0',
    } <= set(lines)


def test_no_other_spelling_of_a_path_goes_around_the_key(keyed):
    for path in ("/v1/score%0A", "/v1/score/", "/v1/%73core", "/v1alpha1/comments%3Aanalyze"):
        assert keyed.post(path, json={"texts": [KIND]}).status_code in (401, 404), path
