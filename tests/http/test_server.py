import json
import shutil
import socket

import pytest

from hushwire.bundle import pointer
from hushwire.bundle.bundle import SHIPPED
from hushwire.errors import HushwireError
from hushwire.http.server import bind, check_exposure
from hushwire.sandbox.broker import free_port
from hushwire.settings import load_settings
from hushwire.settings.http import HttpSettings
from tests.http.rig import Client, launched
from tests.stream.rig import ABUSE, KIND, eventually


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7"])
def test_an_address_beyond_loopback_needs_keys_or_consent(host):
    with pytest.raises(HushwireError, match="--allow-anyone"):
        check_exposure(host, HttpSettings())
    check_exposure(host, HttpSettings(api_keys=["key"]))
    check_exposure(host, HttpSettings(allow_anyone=True))


def test_the_refusal_comes_before_any_socket_is_made(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    with pytest.raises(HushwireError, match="no API keys"):
        bind(HttpSettings(host="0.0.0.0"))


def test_the_default_is_loopback_and_a_taken_port_is_named():
    with bind(HttpSettings(port=0)) as first:
        first.listen()
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(HushwireError, match=f"localhost:{port}.*--port"):
            bind(HttpSettings(host="localhost", port=port))


@pytest.mark.parametrize("keys", ['[""]', '["hunter2 "]'])
def test_a_key_that_is_empty_or_has_a_space_is_refused_unquoted(monkeypatch, keys):
    monkeypatch.setenv("HUSHWIRE_HTTP__API_KEYS", keys)
    with pytest.raises(HushwireError, match=r"http\.api_keys") as refused:
        load_settings()
    assert "hunter2" not in str(refused.value)


def test_the_command_swaps_policy_and_model_logs_no_secret_and_stops_cleanly(tmp_path):
    config, current, metrics_port = tmp_path / "hushwire.toml", tmp_path / "current", free_port()
    config.write_text("[live]\npoll_seconds = 0.05\n")
    pointer.write(current, [SHIPPED])
    successor = shutil.copytree(SHIPPED, tmp_path / "successor")
    manifest = json.loads((successor / "manifest.json").read_text())
    (successor / "manifest.json").write_text(json.dumps(manifest | {"name": "successor"}))
    env = {
        "HUSHWIRE_HTTP__API_KEYS": "hunter2",
        "HUSHWIRE_LOG__LEVEL": "debug",
        "HUSHWIRE_METRICS__PORT": str(metrics_port),
    }
    with (
        launched("--config", config, "--bundle", current, "--preset", "fast", env=env) as server,
        Client(server.url) as client,
    ):

        def verdict():
            return client.score(KIND, key="hunter2").raise_for_status().json()

        assert not verdict()["results"][0]["flagged"]
        config.write_text(config.read_text() + '[policy]\nblock = ["helpful answer"]\n')
        eventually(lambda: verdict()["results"][0]["flagged"])
        pointer.write(current, [SHIPPED, successor])
        eventually(lambda: verdict()["model"].startswith("successor@"))
        assert 'model="successor@' in client.get(f"http://127.0.0.1:{metrics_port}/metrics").text

        client.analyze(key="hunter2")
        client.analyze(key="hunter2-mistyped")
        client.get("/nowhere?key=hunter2")
        server.process.terminate()
        assert server.process.wait(30) == 0
        log = server.log()
    assert "hunter2" not in log
    assert ABUSE not in log
    assert json.loads(log.splitlines()[-1])["message"] == "stopped"
