"""The Python API on many shapes of input, in two processes, and from a cold start."""

import multiprocessing
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice

from benchmarks import scorers
from benchmarks.peers import rate
from benchmarks.scorers import Scorer
from hushwire_export.quality.tables import markdown_table

_CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувжшыз")
_ROUNDS = 3


def _one_by_one(scorer: Scorer) -> Scorer:
    return Scorer(scorer.name, lambda texts: [scorer.score([text]) for text in texts])


def _median_rates(everyone: list[Scorer], texts: list[str]) -> list[float]:
    """Taking turns spreads any drift in the machine's speed over all of them."""
    rounds = [[rate(scorer, texts, 0.1) for scorer in everyone] for _ in range(_ROUNDS)]
    return [statistics.median(rates) for rates in zip(*rounds, strict=True)]


def shapes(texts: list[str], presets: list[str]) -> str:
    everyone = [scorers.alt_profanity_check(), *map(scorers.hushwire, presets)]
    whole = " ".join(texts)
    inputs = [
        ("Wikipedia comments", everyone, texts),
        ("The same, one at a time", list(map(_one_by_one, everyone)), texts[:200]),
        ("Chat lines of 8 words", everyone, [" ".join(text.split()[:8]) for text in texts]),
        ("Posts of 20 KB", everyone, [whole[at : at + 20_000] for at in range(0, 800_000, 20_000)]),
        ("Cyrillic", everyone, [text.lower().translate(_CYRILLIC) for text in texts[:1500]]),
    ]
    rows = []
    for name, timed, comments in inputs:
        peer, *ours = _median_rates(timed, comments)
        rows.append([name, round(peer), *(f"{own:,.0f} ({own / peer:.2g}×)" for own in ours)])
    return markdown_table(["Comments per CPU-second", everyone[0].name, *presets], rows)


def growth(texts: list[str], presets: list[str]) -> str:
    """What ten times the input costs."""
    long = " ".join(texts)
    pairs = {
        "300 to 3,000 comments": (texts[:300], texts[:300] * 10),
        "One comment of 20 KB to one of 200 KB": ([long[:20_000]], [long[:20_000] * 10]),
    }
    ours = list(map(scorers.hushwire, presets))
    rows = []
    for name, (small, large) in pairs.items():
        rates = zip(_median_rates(ours, small), _median_rates(ours, large), strict=True)
        rows.append([name, *(f"{len(large) / b / (len(small) / a):.1f}×" for a, b in rates)])
    return markdown_table(["Time grows, from", *presets], rows)


def against_detoxify(texts: list[str]) -> str:
    peer = Scorer("Detoxify", scorers.detoxify())
    slow, fast = (
        _median_rates([peer], texts[:64])[0],
        _median_rates([scorers.hushwire("accurate")], texts[:64] * 16)[0],
    )
    rows = [[peer.name, f"{slow:.1f}"], ["accurate", f"{fast:,.0f} ({fast / slow:.0f}×)"]]
    return markdown_table(["The same 64 comments", "Per CPU-second"], rows)


def _score_together(texts: list[str], barrier, seconds) -> None:
    scorer = scorers.hushwire("balanced")
    scorer.score(texts[:5000])
    barrier.wait()
    began = time.monotonic()
    scorer.score(texts)
    seconds.put(time.monotonic() - began)


def _rate_of_processes(count: int, comments: list[str]) -> float:
    context = multiprocessing.get_context("spawn")
    arguments = (comments, context.Barrier(count), seconds := context.Queue())
    started = [context.Process(target=_score_together, args=arguments) for _ in range(count)]
    for process in started:
        process.start()
    return count * len(comments) / max(seconds.get() for _ in started)


def processes(texts: list[str]) -> str:
    comments = list(islice(cycle(texts), 300_000))
    rounds = [[_rate_of_processes(count, comments) for count in (1, 2)] for _ in range(_ROUNDS)]
    rates = [statistics.median(each) for each in zip(*rounds, strict=True)]
    rows = [[count, round(r), f"{r / rates[0]:.2f}"] for count, r in enumerate(rates, 1)]
    return markdown_table(["Processes", "Comments a second", "Times one"], rows)


def start_up(presets: list[str]) -> str:
    memory = "import psutil; print(psutil.Process().memory_info().rss // 10**6)"
    commands = {
        "`hushwire --help`": "from hushwire.cli import build_app; "
        "build_app()(['--help'], standalone_mode=False)",
        **{
            f"First verdict, `{preset}`": "from hushwire import Moderator; "
            f"(kept := Moderator.load(preset={preset!r})).check('you idiot')"
            for preset in presets
        },
    }
    rows = []
    for name, code in commands.items():
        seconds = []
        for _ in range(5):
            began = time.monotonic()
            said = subprocess.check_output([sys.executable, "-c", f"{code}; {memory}"], text=True)
            seconds.append(time.monotonic() - began)
        rows.append([name, f"{statistics.median(seconds):.2f}", said.split()[-1]])
    return markdown_table(["From a new process", "Seconds", "Resident MB"], rows)
