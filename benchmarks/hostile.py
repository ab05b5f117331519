"""What hostile shapes of text cost for each byte, against ordinary comments.

    python3 dev.py bench hostile wikipedia_test.csv.gz

Besides the named shapes it breeds its own: it keeps altering whichever repeated pattern costs
most. It runs under a cap on memory and time, and exits 1 if any shape costs over 20 times as much.
"""

import gc
import random
import resource
import string
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.traffic import natural_traffic, read_labelled
from hushwire import Moderator
from hushwire.scoring.moderator import MAX_TEXT_BYTES
from hushwire_export.quality.tables import markdown_table

Job = Callable[[list[str]], object]

MOST_TIMES = 20
_MEMORY_BYTES, _CPU_SECONDS = 2 << 30, 900

# In a pattern, `?` is any letter, `%` any digit, `~` any Cyrillic letter and `^` any ideograph.
_ANY = {
    "?": string.ascii_lowercase,
    "%": string.digits,
    "~": [chr(code) for code in range(0x430, 0x450)],
    "^": [chr(code) for code in range(0x4E00, 0x5E00)],
}
SHAPES = {
    "Masked words": "k*****p ",
    "Masked words, all different": "?*****? ",
    "Short masked words": "?** ",
    "Masks first": "**?? ",
    "Masks and letters, with no space": "?*",
    "Masks alone": "*",
    "Cyrillic inside Latin words": "?~~~~? ",
    "Digits for letters": "?%?%%? ",
    "Ambiguous glyphs": "1lI!",
    "Random letters, with no space": "?",
    "Random short words": "??? ",
    "Spaced letters": "? ",
    "Spaced masks": "? * * ",
    "Doubled letters": "aassttee",
    "Joined one-letter words, shouted": "AI",
    "Exclamation marks": "a! ",
    "Ideographs": "^",
    "Emoji": "🖕",
    "Ligatures": "ﬃ",
    "Invisible characters": "?\u200b\u200b",
    "Insults": "idiot, ",
    "Doubtful words": "gay die ",
    "Tags and entities": "<b>&#105;",
    "Unclosed markup": "<a b=[*_",
    "Formatting inside words": "?[b]?[/b]||?||",
    "Colour codes": "?&c?^1§a",
    "Unclosed tags": "[color=??????",
    "Links": "www.?.?/you/",
    "Right-to-left overrides": "\u202e?? ?\u202c",
    "Codes": "A%% ",
    "Blocked and allowed phrases": "darn heck ",
}
_GLYPHS = [*"?????%~^****   aeilsIAS1305$@!'.#-_<>&[]|/§", "\u200b", "\u202e", "ß", "о"]


def spell(pattern: str, size: int) -> str:
    """The pattern over and over, up to `size` bytes."""
    chance = random.Random(0)
    columns = [chance.choices(_ANY.get(mark, mark), k=size // len(pattern) + 1) for mark in pattern]
    text = "".join(map("".join, zip(*columns, strict=True)))
    return text.encode()[:size].decode(errors="ignore")


def verdicts_of(moderator: Moderator) -> Job:
    """All that a worker asks: a verdict for each comment, and records of the flagged ones."""

    def job(texts: list[str]) -> object:
        verdicts = moderator.judge(texts)
        return verdicts.records(np.flatnonzero(verdicts.flagged))

    return job


def cost(job: Job, texts: list[str]) -> float:
    """CPU-seconds for each byte."""
    seconds = timeit.repeat(lambda: job(texts), gc.enable, time.process_time, repeat=2, number=1)
    return min(seconds) / sum(len(text.encode()) for text in texts)


def breed(price: Callable[[str], float], seconds: float) -> str:
    """The costliest pattern that a while of small random changes finds."""
    chance, prices = random.Random(0), {pattern: price(pattern) for pattern in SHAPES.values()}
    deadline = time.process_time() + seconds
    while True:
        ranked = sorted(prices, key=prices.get, reverse=True)
        if time.process_time() > deadline:
            return max(ranked[:8], key=price)
        parent = chance.choice(ranked[:12])
        at = chance.randrange(len(parent) + 1)
        added = "".join(chance.choices(_GLYPHS, k=chance.randrange(3)))
        if child := parent[:at] + added + parent[at + chance.randrange(2) :]:
            prices[child] = price(child)


def main(
    test: Annotated[Path, typer.Argument(help="Labelled rows, to make ordinary traffic of.")],
    seconds: Annotated[float, typer.Option(help="For breeding, with each setting.")] = 15,
) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    ordinary = natural_traffic(read_labelled(test))
    marked_up = Moderator.load(
        text_format="markdown", policy={"block": ["darn"], "allow": ["heck"]}
    )
    fast = Moderator.load(preset="fast")
    settings = {
        "`fast`, scores": (fast.score, MAX_TEXT_BYTES),
        "`fast`": (verdicts_of(fast), MAX_TEXT_BYTES),
        "`balanced`": (verdicts_of(Moderator.load()), MAX_TEXT_BYTES),
        "With Markdown and phrases": (verdicts_of(marked_up), 1 << 18),
        "`accurate`": (verdicts_of(Moderator.load(preset="accurate")), 1 << 14),
    }
    gc.freeze()  # As a worker does, once it has loaded.
    columns, bred = [], []
    for job, size in settings.values():
        bred.append(breed(lambda p, j=job, s=size: cost(j, [spell(p, s // 32)]), seconds))
        usual, worst = [], []
        for text in (spell(shape, size) for shape in [*SHAPES.values(), bred[-1]]):
            usual.append(cost(job, ordinary[: size // 300]))
            # As one long comment and as many short ones, whichever is worse.
            lines = [text[at : at + 100] for at in range(0, len(text) // 4, 100)]
            worst.append(max(cost(job, [text]), cost(job, lines)))
        columns.append(np.array(worst) / np.median(usual))
    names = [*SHAPES, "The worst that was bred"]
    rows = ([name, *(f"{x:.1f}" for x in row)] for name, *row in zip(names, *columns, strict=True))
    print(markdown_table(["Times ordinary text", *settings], rows))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(
        f"\nBred: {', '.join(map(ascii, bred))}. Peak memory, with all of them loaded: {peak} MB."
    )
    sys.exit(int(np.max(columns) > MOST_TIMES))


if __name__ == "__main__":
    typer.run(main)
