"""Times Hushwire's presets and their peers in one run, on one core, and prints a table.

python -m benchmarks.peers wikipedia_train.csv.gz wikipedia_test.csv.gz

It needs the `bench` dependency group, and `python -m nltk.downloader stopwords wordnet`.
"""

import os
import platform
import statistics
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks import scorers
from benchmarks.scorers import Scorer
from benchmarks.traffic import natural_traffic, read_labelled

_CACHE = user_cache_path("hushwire") / "peers"
_ROUNDS = 11
_ROUND_SECONDS = 0.2
_WARM_UP = ["This only compiles and loads things.", "So does this, you stupid idiot."] * 50


def rate(scorer: Scorer, texts: list[str], at_least: float = 0) -> float:
    """Comments per CPU-second over one pass, or as many as fill `at_least` seconds."""
    prepared = scorer.prepare(texts)
    passes, spent = 0, 0.0
    while not passes or spent < at_least:
        # New objects each time, as from a network: a str remembers its hash and its UTF-8.
        fresh = [text.encode().decode() for text in prepared]
        began = time.process_time()
        scorer.score(fresh)
        spent += time.process_time() - began
        passes += 1
    return passes * len(texts) / spent


def main(
    train: Annotated[Path, typer.Argument(help="Rows for the peers that need training.")],
    test: Annotated[Path, typer.Argument(help="Labelled rows, for ROC-AUC and as traffic.")],
    presets: Annotated[str, typer.Option(help="Ours to time.")] = "fast,balanced,accurate",
    bundle: Annotated[Path | None, typer.Option(help="In place of the shipped one.")] = None,
    cache: Annotated[Path, typer.Option(help="Keeps the peers' models.")] = _CACHE,
    chart: Annotated[Path | None, typer.Option(help="Draw ROC-AUC against speed here.")] = None,
) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    labelled = read_labelled(test)
    traffic = natural_traffic(labelled)
    print("Loading; the first run also trains the peers.", file=sys.stderr)
    ours = [scorers.hushwire(preset, bundle) for preset in presets.split(",") if preset]
    peers = [
        scorers.alt_profanity_check(),
        scorers.fasttext(train, cache, with_clean_up=False),
        scorers.fasttext(train, cache, with_clean_up=True),
        scorers.paper(train, cache),
    ]
    everyone = ours + peers
    with threadpool_limits(1):
        for scorer in everyone:
            rate(scorer, _WARM_UP)
        first = {scorer: rate(scorer, traffic) for scorer in everyone}
        # Taking turns spreads any drift in the machine's speed over all of them.
        rounds = [
            {scorer: rate(scorer, traffic, _ROUND_SECONDS) for scorer in everyone}
            for _ in range(_ROUNDS)
        ]
        steady = {scorer: statistics.median(each[scorer] for each in rounds) for scorer in everyone}
        auc = {
            scorer: roc_auc_score(labelled.toxic, scorer.score(scorer.prepare(labelled.texts)))
            for scorer in everyone
        }

    length = statistics.mean(map(len, traffic))
    print(f"Comments per CPU-second on one core of {_processor()}.")
    print(f"Traffic: {len(traffic):,} comments, 10% toxic, {length:.0f} characters on average.")
    print(f"ROC-AUC: all {len(labelled.texts):,} rows of {test.name}.\n")
    print("| Scorer | First pass | Steady | ROC-AUC |\n| --- | ---: | ---: | ---: |")
    for each in everyone:
        print(f"| {each.name} | {first[each]:,.0f} | {steady[each]:,.0f} | {auc[each]:.4f} |")
    print(f"\n| Times as fast, steady (first pass) | {' | '.join(peer.name for peer in peers)} |")
    print("| --- |" + " ---: |" * len(peers))
    for own in ours:
        ratios = (f"{steady[own] / steady[p]:.1f} ({first[own] / first[p]:.1f})" for p in peers)
        print(f"| {own.name} | {' | '.join(ratios)} |")
    if chart:
        _draw(chart, {each.name: (steady[each], auc[each], each in ours) for each in everyone})


def _draw(path: Path, points: dict[str, tuple[float, float, bool]]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    axes = Figure((7.5, 4), layout="constrained").subplots()
    for place, (name, (speed, auc, own)) in enumerate(points.items()):
        axes.scatter(speed, auc, color="#4f46e5" if own else "#6b7280")
        above = 8 if own or place % 2 else -15  # The two forms of fastText lie side by side.
        axes.annotate(name, (speed, auc), (0, above), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Comments per CPU-second", ylabel="ROC-AUC")
    axes.margins(0.3, 0.15)
    with rc_context({"svg.fonttype": "none"}):
        axes.figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    for line in details.read_text().splitlines() if details.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


if __name__ == "__main__":
    typer.run(main)
