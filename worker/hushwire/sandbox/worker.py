"""The real worker as a child process, watched from outside as an operator would."""

import json
import os
import sys
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from hushwire.errors import HushwireError
from hushwire.runtime.child import ChildProcess
from hushwire.sandbox.broker import HOST, free_port


class Scrape:
    """One reading of /metrics."""

    def __init__(self, page: str = "") -> None:
        families = text_string_to_metric_families(page)
        self._samples = [sample for family in families for sample in family.samples]

    def total(self, name: str) -> float:
        return sum(sample.value for sample in self._samples if sample.name == name)

    def by(self, name: str, label: str) -> dict[str, float]:
        return {each.labels[label]: each.value for each in self._samples if each.name == name}


class LocalWorker:
    """`hushwire run`, with none of the user's own settings: those may name a production cluster."""

    def __init__(self, address: str, settings: dict[str, str]) -> None:
        self._port = free_port()
        self.metrics_url = f"http://{HOST}:{self._port}/metrics"
        env = {key: value for key, value in os.environ.items() if "HUSHWIRE_" not in key.upper()}
        ours = {"KAFKA__BOOTSTRAP_SERVERS": address, "METRICS__PORT": str(self._port), **settings}
        env |= {f"HUSHWIRE_{key}": value for key, value in ours.items()}
        self._folder = tempfile.TemporaryDirectory(prefix="hushwire-worker-")
        command = [sys.executable, "-m", "hushwire", "run"]
        self._process = ChildProcess(command, Path(self._folder.name, "worker.log"), env)

    def close(self) -> None:
        with self._folder:
            self._process.stop(patience=3)

    def wait_until_ready(self) -> None:
        while self._get("/readyz") is None:
            time.sleep(0.1)

    def metrics(self) -> Scrape | None:
        page = self._get("/metrics")
        return None if page is None else Scrape(page)

    def _get(self, path: str) -> str | None:
        if not self._process.running:
            last = (self._process.output().splitlines() or ["it gave no reason"])[-1]
            with suppress(ValueError, TypeError, KeyError):
                last = json.loads(last)["message"]
            raise HushwireError(f"the worker stopped: {last.removeprefix('error: ')}")
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection(HOST, self._port, timeout=5)) as connection,
        ):
            connection.request("GET", path)
            if (reply := connection.getresponse()).status == 200:
                return reply.read().decode()
        return None
