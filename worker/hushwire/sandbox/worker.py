"""The real worker as a child process, watched from outside as an operator would."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from hushwire.errors import HushwireError
from hushwire.runtime.child import ChildProcess
from hushwire.sandbox.broker import HOST, free_port


class Scrape:
    """One reading of /metrics."""

    def __init__(self, page: str = "") -> None:
        families = text_string_to_metric_families(page)
        self._samples: list[Sample] = [sample for family in families for sample in family.samples]

    def total(self, name: str) -> float:
        return sum(sample.value for sample in self._samples if sample.name == name)

    def by(self, name: str, label: str) -> dict[str, float]:
        totals: dict[str, float] = {}
        for sample in self._samples:
            if sample.name == name:
                totals[sample.labels[label]] = totals.get(sample.labels[label], 0) + sample.value
        return totals


class LocalWorker:
    def __init__(self, process: ChildProcess, port: int) -> None:
        self.metrics_url = f"http://{HOST}:{port}/metrics"
        self._process = process
        self._port = port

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


@contextmanager
def local_worker(address: str, settings: dict[str, str]) -> Iterator[LocalWorker]:
    """`hushwire run`, with none of the user's own settings: those may name a production cluster."""
    port = free_port()
    env = {key: value for key, value in os.environ.items() if "HUSHWIRE_" not in key.upper()}
    ours = {"KAFKA__BOOTSTRAP_SERVERS": address, "METRICS__PORT": str(port), **settings}
    env |= {f"HUSHWIRE_{key}": value for key, value in ours.items()}
    with tempfile.TemporaryDirectory(prefix="hushwire-worker-") as folder:
        command = [sys.executable, "-m", "hushwire", "run"]
        process = ChildProcess(command, Path(folder, "worker.log"), env)
        try:
            yield LocalWorker(process, port)
        finally:
            process.stop(patience=3)
