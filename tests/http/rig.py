"""The real server on a loopback port, in a thread or as a process."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx

from hushwire.http.app import build_app
from hushwire.http.perspective.suggest import Suggestions
from hushwire.http.server import bind, server_for
from hushwire.runtime.model import LiveModel
from hushwire.settings import Settings
from hushwire.telemetry.health import Health
from hushwire.telemetry.metrics import Metrics
from tests.stream.rig import ABUSE, eventually, fast

ANALYZE, SUGGEST = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"


class Client(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, trust_env=False, verify=False, timeout=60)
        self.url = url

    def call(self, path, body, key=None, **options):
        params = {} if key is None else {"key": key}
        return self.post(path, content=json.dumps(body), params=params, **options)

    def score(self, *texts, **options):
        return self.call("/v1/score", {"texts": texts}, **options)

    def analyze(self, text=ABUSE, key=None, **fields):
        body = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}}
        return self.call(ANALYZE, body | fields, key)


@contextmanager
def serving(moderator=None, http=None, **sections):
    settings = Settings(http={"port": 0} | (http or {}), **sections)
    metrics = Metrics()
    live = LiveModel(settings, metrics, moderator=moderator or fast())
    with bind(settings.http) as listener, closing(Suggestions(settings)) as suggestions:
        stop = threading.Event()
        server = server_for(build_app(settings.http, live, suggestions, metrics, Health(60)), stop)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            with Client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            stop.set()
            thread.join(30)


@contextmanager
def launched(*arguments, env=None):
    """`hushwire serve` itself. Yields its `process`, `url` and a function that reads its `log`."""
    command = [sys.executable, "-m", "hushwire", "serve", "--port", "0", *map(str, arguments)]
    with (
        tempfile.TemporaryFile("a+") as file,
        subprocess.Popen(command, env=os.environ | (env or {}), stdout=file, stderr=file) as child,
    ):

        def log():
            return os.pread(file.fileno(), 1 << 24, 0).decode()

        def url():
            assert child.poll() is None, log()
            lines = [line for line in log().splitlines() if '"listening"' in line]
            return lines and json.loads(lines[0])["url"].rstrip("/")

        try:
            yield SimpleNamespace(process=child, url=eventually(url, 180), log=log)
        finally:
            child.kill()
