"""What the demo shows: a live panel on a terminal, and plain lines anywhere else."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from hushwire.files.highlight import action_of, highlighted
from hushwire.sandbox.worker import Scrape

_LATEST = 8
_PLAIN_COMMENTS = 20
_BARS = "▁▂▃▄▅▆▇█"


class Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._live: Live | None = None
        self._metrics = Scrape()
        self._latest: deque[dict[str, Any]] = deque(maxlen=_LATEST)
        self._history: deque[tuple[float, float]] = deque(maxlen=8)
        self._rates: deque[float] = deque(maxlen=40)
        self._labels: Counter[str] = Counter()
        self._printed: set[str] = set()
        self._last_line = time.monotonic()
        self._sent = self._flagged = 0

    def say(self, line: str | Text) -> None:
        encoding = self._console.encoding
        if isinstance(line, str) or not self._console.is_terminal:
            line = str(line).encode(encoding, "replace").decode(encoding)
        self._console.print(line, soft_wrap=True)

    @contextmanager
    def step(self, doing: str) -> Iterator[None]:
        began = time.monotonic()
        if self._console.is_interactive:
            with self._console.status(Text(doing)):
                yield
        else:
            yield
        took = f" ({time.monotonic() - began:.1f} s)"
        tick = "✓ " if self._console.is_interactive else ""
        self.say(Text.assemble((tick, "green"), doing, (took, "dim")))

    @contextmanager
    def watching(self) -> Iterator[None]:
        if not self._console.is_interactive:
            yield
            return
        with Live(self._panel(), console=self._console, auto_refresh=False) as self._live:
            yield

    def add(self, record: dict[str, Any]) -> None:
        """Take in one record of the flagged topic."""
        self._flagged += 1
        self._labels.update(record["labels"])
        text = record.get("text") or ""
        if all(text != shown.get("text") for shown in self._latest):
            self._latest.appendleft(record)
        if not self._live and text not in self._printed and len(self._printed) < _PLAIN_COMMENTS:
            self._printed.add(text)
            self.say(Text("  ").join([action_of(record), _grounds(record), _excerpt(record)]))

    def update(self, sent: int, metrics: Scrape) -> None:
        now, scored = time.monotonic(), metrics.total("hushwire_comments_total")
        self._sent, self._metrics = sent, metrics
        self._history.append((now, scored))
        then, earlier = self._history[0]
        self._rates.append((scored - earlier) / max(now - then, 0.1))
        if self._live:
            self._live.update(self._panel(), refresh=True)
        elif now - self._last_line >= 2:
            self._last_line = now
            self.say(", ".join(f"{number:,.0f} {name}" for name, number, _ in self._counts()))

    def summarise(self, topic: str, url: str) -> None:
        metrics = self._metrics
        outcomes = metrics.by("hushwire_comments_total", "outcome")
        ages = metrics.total("hushwire_comment_age_seconds_count")
        age = metrics.total("hushwire_comment_age_seconds_sum") / max(ages, 1)
        sections = {
            f"Read back from the topic {topic}": {
                "flagged": f"{self._flagged:,} of {self._sent:,} comments",
                "labels": _tally(dict(self._labels.most_common())),
            },
            f"Read from {url}": {
                "outcomes": _tally(outcomes),
                "delay": f"{age * 1000:,.0f} ms on average, from posting to verdict",
                "model": ", ".join(metrics.by("hushwire_model_info", "model")),
            },
        }
        for title, facts in sections.items():
            self.say(Text(f"\n{title}", "bold"))
            for name, fact in facts.items():
                self.say(Text.assemble((f"  {name:10}", "dim"), fact))

    def _counts(self) -> list[tuple[str, float, str]]:
        return [
            ("sent", self._sent, "bold"),
            ("scored", self._metrics.total("hushwire_comments_total"), "bold green"),
            ("flagged", self._flagged, "bold yellow"),
            ("a second", self._rates[-1] if self._rates else 0, "bold cyan"),
        ]

    def _panel(self) -> RenderableType:
        counts = Table.grid(padding=(0, 2))
        for _ in self._counts():
            counts.add_column(min_width=9, no_wrap=True)
        peak = max([*self._rates, 1])
        rates = list(self._rates)[-max(self._console.width - 52, 1) :]
        trend = Text("".join(_BARS[int(7 * rate / peak)] for rate in rates), "cyan")
        counts.add_row(*(Text(f"{n:,.0f}", style) for _, n, style in self._counts()), trend)
        counts.add_row(*(Text(name, "dim") for name, _, _ in self._counts()))
        latest = Table.grid(padding=(0, 2), expand=True)
        latest.add_column(no_wrap=True)
        latest.add_column(no_wrap=True)
        latest.add_column(no_wrap=True, overflow="ellipsis", ratio=1)
        for record in self._latest:
            latest.add_row(action_of(record), _grounds(record), _excerpt(record))
        for _ in range(_LATEST - len(self._latest)):
            latest.add_row("")
        return Panel(
            Group(counts, Text("\nLatest flagged", "bold"), latest),
            title="Hushwire",
            title_align="left",
            border_style="dim",
            padding=(1, 2),
            width=min(self._console.width, 110),
        )


def _grounds(record: dict[str, Any]) -> Text:
    return Text.assemble(
        ("priority ", "dim"), f"{record['priority']:.2f}  ", (record["reason"], "dim")
    )


def _excerpt(record: dict[str, Any]) -> Text:
    """Up to 100 characters, starting a little before the first span if that comes late."""
    first = record["spans"][0]["start"] if record["spans"] else 0
    start = first - 20 if first > 40 else 0
    text = highlighted((record.get("text") or "")[: start + 100], record)
    return Text("...", "dim") + text[start:] if start else text


def _tally(counts: dict[str, Any]) -> str:
    return ", ".join(f"{name} {count:,.0f}" for name, count in counts.items() if count) or "none"
