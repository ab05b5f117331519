"""Loads `hushwire serve`, held to one core, with single-comment requests over loopback.

    python -m benchmarks.server wikipedia_test.csv.gz

Exits 1 if, at the steady rate, a request fails, the server falls behind or p99 reaches 25 ms.
"""

import argparse
import asyncio
import json
import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import httptools
import numpy as np
import psutil
import uvloop

from benchmarks.traffic import natural_traffic, read_labelled
from tests.http.rig import ANALYZE, launched

_KEY = "benchmark"
_PATIENCE_SECONDS = 30
_BODIES = {
    "/v1/score": lambda text: {"texts": [text]},
    ANALYZE: lambda text: {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}},
}


@dataclass(frozen=True)
class ServerRun:
    rate: float
    """Replies with status 200, a second."""
    p50_ms: float
    p99_ms: float
    failed: int
    cpu_us: float
    """The server's CPU time for each of those replies."""


class _Connection(asyncio.Protocol):
    def __init__(self, load: "_Load") -> None:
        self._load, self._parser = load, httptools.HttpResponseParser(self)

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def send(self, request: bytes, due: float) -> None:
        self._due = due
        self._transport.write(request)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_complete(self) -> None:
        self._load.answered(self, self._parser.get_status_code(), self._due)


class _Load:
    """At a `rate`, latency counts from when a request was due, so a stall cannot hide itself.

    With no rate, each connection sends its next request as soon as it has a reply.
    """

    def __init__(self, requests: list[bytes], connections: int, rate: int | None) -> None:
        self._requests, self._connections, self._rate = cycle(requests), connections, rate
        self._idle: deque[_Connection] = deque()
        self._sent = 0
        self.latencies: list[float] = []

    async def run(self, port: int, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        opened = [
            await loop.create_connection(lambda: _Connection(self), "127.0.0.1", port)
            for _ in range(self._connections)
        ]
        self._idle.extend(connection for _, connection in opened)
        self._began, self._seconds = time.perf_counter(), seconds
        while (elapsed := time.perf_counter() - self._began) < seconds + _PATIENCE_SECONDS:
            self._send()
            if elapsed > seconds and len(self._idle) == len(opened):
                break
            await asyncio.sleep(0.001 if self._rate else 0.01)
        self.elapsed = elapsed
        self.failed = max(self._sent, int((self._rate or 0) * seconds)) - len(self.latencies)
        for transport, _ in opened:
            transport.close()

    def answered(self, connection: _Connection, status: int, due: float) -> None:
        if status == 200:
            self.latencies.append(time.perf_counter() - due)
        self._idle.append(connection)
        self._send()

    def _send(self) -> None:
        now = time.perf_counter()
        while self._idle:
            due = self._began + self._sent / self._rate if self._rate else now
            if due > now or due >= self._began + self._seconds:
                return
            self._idle.popleft().send(next(self._requests), due)
            self._sent += 1


def _request(path: str, body: object) -> bytes:
    content = json.dumps(body)
    head = f"POST {path}?key={_KEY} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
    return f"{head}\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()


@contextmanager
def _on_one_core(preset: str) -> Iterator[tuple[int, psutil.Process]]:
    """The server's port and process. This process moves to the other cores meanwhile."""
    pin = getattr(os, "sched_setaffinity", lambda *_: None)
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    pin(0, {max(cores)})
    try:
        with launched("--preset", preset, env={"HUSHWIRE_HTTP__API_KEYS": _KEY}) as server:
            pin(0, cores - {max(cores)} or cores)
            yield int(server.url.rpartition(":")[2]), psutil.Process(server.process.pid)
    finally:
        pin(0, cores)


def measure_server(
    texts: list[str], preset: str = "balanced", rate: int = 2000, seconds: float = 10
) -> dict[tuple[str, str], ServerRun]:
    """Runs by path and kind of load. Each path gets "steady", at `rate`, and "flat out"."""
    runs = {}
    with _on_one_core(preset) as (port, server):

        def run(load: _Load, *beside: _Load, seconds: float = seconds) -> ServerRun:
            async def together() -> None:
                await asyncio.gather(*(each.run(port, seconds) for each in (load, *beside)))

            before = sum(server.cpu_times()[:2])
            uvloop.run(together())
            cpu = sum(server.cpu_times()[:2]) - before
            p50, p99 = np.percentile(load.latencies or [np.inf], [50, 99]) * 1e3
            count = len(load.latencies)
            return ServerRun(count / load.elapsed, p50, p99, load.failed, cpu / max(count, 1) * 1e6)

        for path, body in _BODIES.items():
            requests = [_request(path, body(text)) for text in texts]
            run(_Load(requests, 32, None), seconds=1)
            runs[path, "steady"] = run(_Load(requests, 128, rate))
            runs[path, "flat out"] = run(_Load(requests, 32, None))
        runs[ANALYZE, "one at a time"] = run(_Load(requests, 1, None), seconds=seconds / 5)
        prose = " ".join(islice(cycle(texts), 5000))[:800_000]
        for name, huge in {
            "one huge comment": [prose],
            "a huge batch": [prose[at : at + 400] for at in range(0, len(prose), 400)],
        }.items():
            large = _Load([_request("/v1/score", {"texts": huge})], 1, None)
            runs[ANALYZE, f"light, beside {name}"] = run(_Load(requests, 128, rate // 10), large)
            if large.failed:
                raise RuntimeError(f"the server refused {name}")
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test", type=Path, help="labelled rows, to make natural traffic of")
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--rate", type=int, default=2000, help="requests a second")
    parser.add_argument("--seconds", type=float, default=10, help="for each run")
    options = parser.parse_args()
    texts = natural_traffic(read_labelled(options.test))
    runs = measure_server(texts, options.preset, options.rate, options.seconds)
    print("| Path | Load | Requests a second | p50, ms | p99, ms | Failed | Server CPU each, µs |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for (path, load), run in runs.items():
        print(
            f"| `{path}` | {load} | {run.rate:,.0f} | {run.p50_ms:.1f} | {run.p99_ms:.1f} "
            f"| {run.failed} | {run.cpu_us:.0f} |"
        )
    steady = [run for (_, load), run in runs.items() if load == "steady"]
    sys.exit(int(any(r.failed or r.rate < 0.99 * options.rate or r.p99_ms >= 25 for r in steady)))


if __name__ == "__main__":
    main()
