"""The whole product on one machine: a broker, a worker, a feed of comments, and what comes out."""

import json
import math
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path

from hushwire.errors import HushwireError
from hushwire.files.table import ReadOptions, open_table
from hushwire.kafka.admin import Admin
from hushwire.kafka.reader import Reader
from hushwire.runtime.signals import until_stopped
from hushwire.sandbox.broker import LocalBroker
from hushwire.sandbox.feed import MOST_BYTES, SAMPLES, TOPIC, Feed
from hushwire.sandbox.jars import kafka_jars
from hushwire.sandbox.screen import Screen
from hushwire.sandbox.worker import LocalWorker
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.stream import OutputSettings

_FLAGGED = OutputSettings().flagged_topic
_SAMPLE_COUNT = 10_000
_STALL_SECONDS = 120


def run_demo(
    file: str | None, options: ReadOptions, bundle: Path | None, preset: str | None
) -> None:
    """Leaves no process and no data behind, also when it is interrupted."""
    screen = Screen()
    model = {
        "MODEL__BUNDLE": str(bundle.resolve()) if bundle else "",
        "MODEL__PRESET": preset or "",
    }
    with until_stopped(), ExitStack() as stack:
        texts: Iterable[str] = islice(cycle(SAMPLES), _SAMPLE_COUNT)
        what = f"{len(SAMPLES)} sample comments over and over, slowly at first"
        if file:
            table = stack.enter_context(open_table(file, options))
            column = table.text_column()
            texts, what = (text for batch in table for text in batch.texts(column)), table.name

        kafka_jars()  # Its progress bar comes before the first spinner.
        with screen.step("Start Apache Kafka"):
            address = stack.enter_context(LocalBroker()).address
            kafka = KafkaSettings(bootstrap_servers=(address,), connect_seconds=30)
            admin = stack.enter_context(Admin(kafka))
            admin.create([TOPIC, _FLAGGED], 1, {"max.message.bytes": str(MOST_BYTES)})
        with screen.step("Start a worker and load its model"):
            worker = stack.enter_context(closing(LocalWorker(address, model)))
            worker.wait_until_ready()

        flagged = stack.enter_context(closing(Reader(kafka)))
        flagged.seek({(_FLAGGED, 0): 0})
        due = (lambda _: math.inf) if file else _slow_then_fast
        feed = stack.enter_context(closing(Feed(address, texts, due)))
        screen.say(f"Streaming {what}.")
        with screen.watching():
            _stream(feed, worker, flagged, admin, screen)
        screen.summarise(_FLAGGED, worker.metrics_url)
        if not file:
            screen.say("\nNext, try your own comments: hushwire demo --file comments.csv")
    screen.say("Stopped everything and deleted the topics.")


def _slow_then_fast(seconds: float) -> float:
    """Four seconds at a pace that the eye can follow, then a rush."""
    return 12 * seconds + 80 * max(seconds - 4, 0) ** 3


def _stream(feed: Feed, worker: LocalWorker, flagged: Reader, admin: Admin, screen: Screen) -> None:
    """Run until the worker has counted every comment and we have read every verdict."""
    scored = 0.0
    shown = moved = time.monotonic()
    while True:
        busy = feed.step()
        for _, value in flagged.poll(wait_ms=1 if busy else 50) or ():
            screen.add(json.loads(value or b""))
        now = time.monotonic()
        if now - shown > 0.2 and (metrics := worker.metrics()):
            screen.update(feed.sent, metrics)
            before, scored = scored, metrics.total("hushwire_comments_total")
            shown, moved = now, now if scored > before or scored >= feed.sent else moved
            done = feed.finished and scored >= feed.sent
            if done and flagged.has_reached(admin.bounds({_FLAGGED: 1})[1]):
                return
        if now - moved > _STALL_SECONDS:
            raise HushwireError(f"the worker stalled after {scored:,.0f} comments.")
