import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from hushwire.cli import build_app
from hushwire.errors import HushwireError
from hushwire_trainer.data.corpora import read_corpus
from hushwire_trainer.data.fetch import SOURCES, fetch


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", len(content) + self.server.withheld)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.files, server.asked, server.withheld = {}, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        for name, downloads in SOURCES.items():
            local = [replace(item, url=f"{server.url}/{item.name}") for item in downloads]
            monkeypatch.setitem(SOURCES, name, local)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_fetched_corpus_can_be_read_and_is_not_fetched_twice(host, tmp_path):
    host.files["/m/attack_annotated_comments.tsv"] = b"rev_id\tcomment\n1\thello\n"
    host.files["/m/attack_annotations.tsv"] = b"rev_id\tworker_id\tattack\n1\t1\t0.0\n"
    arguments = ["fetch", "attack", "--out", str(tmp_path), "--mirror", f"{host.url}/m/"]
    for _ in range(2):
        assert CliRunner().invoke(build_app(), arguments).exit_code == 0
    assert read_corpus([tmp_path], ["toxic"]).texts == ["hello"]
    assert len(host.asked) == 2


def test_a_file_with_the_right_checksum_is_kept(host, tmp_path, monkeypatch):
    content = host.files["/glove.6B.zip"] = b"PK" * 300_000
    pinned = replace(SOURCES["glove"][0], sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(SOURCES, "glove", [pinned])
    fetch(["glove"], tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]
    (tmp_path / "ordinary").touch()
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize(
    ("content", "withheld", "cause"),
    [
        (b"PK..", 6, "4 bytes read, 6 more expected"),
        (b"PK..", 0, "does not match the known hash"),
        (b"<html>", 0, "a web page"),
        (None, 0, "404"),
    ],
)
def test_a_failed_download_leaves_nothing(host, tmp_path, content, withheld, cause):
    host.files, host.withheld = {"/glove.6B.zip": content} if content else {}, withheld
    with pytest.raises(HushwireError, match=rf"glove\.6B\.zip.*{cause}"):
        fetch(["glove"], tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "cause"), [("paragram", "in a browser"), ("x", "There are")])
def test_names_are_checked_before_any_download(host, tmp_path, name, cause):
    with pytest.raises(HushwireError, match=cause):
        fetch(["glove", name], tmp_path)
    assert not host.asked
