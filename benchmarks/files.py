"""Times `hushwire score` on a large CSV file, beside `Moderator.score` on the same comments.

    python -m benchmarks.files wikipedia_test.csv.gz

Exits 1 if printing verdicts, start-up included, runs at under half the Python API's rate, or if
any run passes 500 MB.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.traffic import natural_traffic, read_labelled
from hushwire import Moderator

OUTPUTS = ("printed", "csv", "jsonl", "parquet")
_CALL = 50_000


@dataclass(frozen=True)
class FileRun:
    rate: float
    """Rows a second by the wall clock, from the start of the command to its end."""
    share: float
    """That rate over the Python API's, which has no start-up in it."""
    cpu_seconds: float
    start_seconds: float
    """The same command on a file of one row."""
    megabytes: float


def python_rate(texts: list[str], rows: int, preset: str) -> float:
    moderator = Moderator.load(preset=preset)
    moderator.score(texts)
    spent = 0.0
    for done in range(0, rows, _CALL):
        # New objects, as from a file: a str remembers its UTF-8.
        fresh = [text.encode().decode() for text in islice(cycle(texts), min(_CALL, rows - done))]
        began = time.perf_counter()
        moderator.score(fresh)
        spent += time.perf_counter() - began
    return rows / spent


def measure_files(
    texts: list[str],
    preset: str = "balanced",
    rows: int = 1_000_000,
    outputs: tuple[str, ...] = OUTPUTS,
) -> tuple[float, dict[str, FileRun]]:
    """The Python API's rate, and a run for each kind of output. `texts` repeat to fill the file."""
    api = python_rate(texts, rows, preset)
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        tiny, large = Path(folder, "tiny.csv"), Path(folder, "large.csv")
        for path, count in ((tiny, 1), (large, rows)):
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerow(("id", "text"))
                csv.writer(file).writerows(enumerate(islice(cycle(texts), count)))
        # The first start after an install compiles the kernels.
        start = min(_run(tiny, preset, "printed")[0] for _ in range(2))
        for output in outputs:
            seconds, cpu, megabytes = _run(large, preset, output)
            runs[output] = FileRun(rows / seconds, rows / seconds / api, cpu, start, megabytes)
    return api, runs


def _run(path: Path, preset: str, output: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak resident megabytes."""
    command = [sys.executable, "-m", "hushwire", "score", path, "--preset", preset]
    scored = path.with_name(f"scored.{output}")
    if output != "printed":
        command += ["--output", scored]
    with path.with_name("stdout").open("wb") as printed:
        before, began, peak = os.times(), time.perf_counter(), 0
        child = psutil.Popen(command, stdout=printed, stderr=subprocess.PIPE)
        # The kernel's own peak for a child starts at its parent's size, so this one is sampled.
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss)
            time.sleep(0.01)
        seconds, after = time.perf_counter() - began, os.times()
    message = child.communicate()[1].decode()
    if child.returncode:
        raise RuntimeError(message)
    scored.unlink(missing_ok=True)
    return seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test", type=Path, help="labelled rows, to make natural traffic of")
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--outputs", nargs="+", choices=OUTPUTS, default=OUTPUTS)
    options = parser.parse_args()
    texts = natural_traffic(read_labelled(options.test))
    api, runs = measure_files(texts, options.preset, options.rows, tuple(options.outputs))
    print(f"{options.rows:,} rows, {options.preset}. Moderator.score: {api:,.0f} a second.\n")
    print("| Output | Rows a second | Share of the API's rate | Start-up, s | CPU, s | Peak MB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for output, run in runs.items():
        print(
            f"| {output} | {run.rate:,.0f} | {run.share:.2f} | {run.start_seconds:.1f} "
            f"| {run.cpu_seconds:.1f} | {run.megabytes:.0f} |"
        )
    slow = "printed" in runs and runs["printed"].share < 0.5
    sys.exit(int(slow or any(run.megabytes >= 500 for run in runs.values())))


if __name__ == "__main__":
    main()
