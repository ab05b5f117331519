import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from logging.handlers import BufferingHandler

import pooch
import pytest

from hushwire.errors import HushwireError
from hushwire.sandbox.broker import free_port
from hushwire.sandbox.jars import kafka_jars

CONTENT = b"a jar" * 10_000


@pytest.fixture
def pins(tmp_path, monkeypatch):
    """One pinned jar, which a repository on loopback serves from beside the pins."""
    (tmp_path / "one.jar").write_bytes(CONTENT)
    (tmp_path / "pins").write_text(f"{hashlib.sha256(CONTENT).hexdigest()}  one.jar\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HUSHWIRE_MAVEN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("HUSHWIRE_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "pins"
        server.shutdown()


def test_callers_may_race_and_later_ones_need_no_network(pins):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: kafka_jars(pins)[0].read_bytes(), range(4))) == {CONTENT}
    pins.with_name("one.jar").unlink()
    (jar,) = kafka_jars(pins)
    assert list(jar.parent.iterdir()) == [jar]


def test_a_truncated_jar_in_the_cache_is_fetched_again(pins):
    (jar,) = kafka_jars(pins)
    jar.write_bytes(CONTENT[:9])
    assert kafka_jars(pins)[0].read_bytes() == CONTENT


def test_a_jar_with_the_wrong_checksum_is_never_kept(pins):
    pins.with_name("one.jar").write_bytes(b"something else")
    with pytest.raises(HushwireError, match="does not match the known hash"):
        kafka_jars(pins)
    assert not list((pins.parent / "cache" / "kafka").iterdir())


def test_an_unreachable_mirror_is_named_without_its_password(pins, monkeypatch):
    logged = BufferingHandler(100)
    monkeypatch.setattr(pooch.get_logger(), "handlers", [logged])
    place = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("HUSHWIRE_MAVEN_MIRROR", f"http://me:secret@{place}")
    with pytest.raises(HushwireError, match=f"{place}.*HUSHWIRE_MAVEN_MIRROR") as raised:
        kafka_jars(pins)
    assert "secret" not in str(raised.value)
    assert not logged.buffer
    assert not pooch.get_logger().filters
