"""Every speed figure of docs/performance.md, in one run. Keep the machine otherwise idle.

python3 dev.py bench matrix DATA_FOLDER VECTOR_FILE [--only SECTION ...]

The section `detoxify` needs PyTorch, and runs only when it is named.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from benchmarks import library, topics
from benchmarks.traffic import natural_traffic, read_labelled
from hushwire.sandbox.broker import LocalBroker

PRESETS = ["fast", "balanced", "accurate"]


def _module(name: str, *arguments: object) -> str:
    """A benchmark that is also a command of its own."""
    command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return done.stdout + f"\nIt failed, or missed a target: exit {done.returncode}." * bool(
        done.returncode
    )


def _on_a_broker(measure: Callable[[LocalBroker], str]) -> str:
    with LocalBroker() as broker:
        return measure(broker)


def _served(train: Path, vectors: Path, texts: list[str]) -> str:
    from benchmarks import served  # It starts TensorFlow.

    return served.networks(read_labelled(train), vectors, texts)


def main(
    data: Annotated[Path, typer.Argument(help="Holds wikipedia_train and wikipedia_test.")],
    vectors: Annotated[Path, typer.Argument(help="Word vectors, for the study's networks.")],
    only: Annotated[list[str] | None, typer.Option(help="Run just this section.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Draw ROC-AUC against speed here.")] = None,
) -> None:
    train, test = data / "wikipedia_train.csv.gz", data / "wikipedia_test.csv.gz"
    texts = natural_traffic(read_labelled(test))
    sections: dict[str, Callable[[], str]] = {
        "peers": lambda: _module("peers", train, test, *(["--chart", chart] if chart else [])),
        "shapes": lambda: library.shapes(texts, PRESETS),
        "growth": lambda: library.growth(texts, PRESETS),
        "processes": lambda: library.processes(texts),
        "start-up": lambda: library.start_up(PRESETS),
        "topics": lambda: _on_a_broker(lambda broker: topics.throughput(broker, texts, PRESETS)),
        "latency": lambda: _on_a_broker(lambda broker: topics.latency(broker, texts)),
        "files": lambda: "\n".join(
            _module("files", test, "--preset", preset, *fewer)
            for preset, fewer in zip(
                PRESETS, ([], [], ["--rows", 20_000, "--outputs", "printed"]), strict=True
            )
        ),
        "http": lambda: "\n".join(
            f"{preset}\n\n"
            + _module("server", test, "--preset", preset, "--rate", rate, "--seconds", 4)
            for preset, rate in zip(PRESETS, (2000, 2000, 500), strict=True)
        ),
        "networks": lambda: _served(train, vectors, texts),
        "study": lambda: _module("study", train, test),
        "detoxify": lambda: library.against_detoxify(texts),
    }
    if unknown := set(only or []) - set(sections):
        raise typer.BadParameter(f"{', '.join(unknown)}: choose from {', '.join(sections)}")
    for name in only or [name for name in sections if name != "detoxify"]:
        began = time.monotonic()
        with threadpool_limits(1):
            print(f"## {name}\n\n{sections[name]()}\n", flush=True)
        print(f"{name} took {time.monotonic() - began:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    typer.run(main)
