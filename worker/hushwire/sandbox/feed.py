"""Comments for a topic: our own samples, or a user's file.

`python -m hushwire.sandbox.feed HOST:PORT [PER_SECOND]` sends the samples until it is stopped.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from hushwire.errors import HushwireError
from hushwire.kafka.admin import Admin
from hushwire.kafka.errors import RequestError
from hushwire.kafka.writer import Writer
from hushwire.runtime.signals import until_stopped
from hushwire.scoring.moderator import MAX_TEXT_BYTES
from hushwire.settings.kafka import KafkaSettings, Options

TOPIC = "comments"
SAMPLES = Path(__file__).with_name("samples.txt").read_text(encoding="utf-8").splitlines()
_IN_FLIGHT = 2000
_BROKERS_DEFAULT = -1
MOST_BYTES = 13 * MAX_TEXT_BYTES
"""Of a record. JSON spells a character in up to twelve bytes."""


class Feed:
    """Sends comments at a pace: `due(seconds)` is how many should have gone by then."""

    def __init__(self, address: str, texts: Iterable[str], due: Callable[[float], float]) -> None:
        self.sent = 0
        self.finished = False
        self._texts: Iterator[str] = iter(texts)
        self._due = due
        kafka = _settings(address)
        self._writer = Writer(kafka, delivery_timeout_ms=60_000, max_block_ms=60_000, linger_ms=5)
        self._began = time.monotonic()

    def step(self) -> int:
        """Send what is due, wait until the broker has it, and return how many that was."""
        wanted = int(min(self._due(time.monotonic() - self._began) - self.sent, _IN_FLIGHT))
        texts = list(islice(self._texts, max(wanted, 0)))
        self.finished |= len(texts) < wanted
        # What is past the limit would not be read anyway.
        heads = (text[: MAX_TEXT_BYTES + 1] for text in texts)
        comments = ({"id": n, "text": text} for n, text in enumerate(heads, self.sent + 1))
        try:
            self._writer.write(TOPIC, [(None, json.dumps(each).encode()) for each in comments])
        except RequestError as error:
            raise HushwireError(f"Kafka did not take a comment: {error}") from None
        self.sent += len(texts)
        return len(texts)

    def close(self) -> None:
        self._writer.close()


def _settings(address: str) -> KafkaSettings:
    producer: Options = {"max_request_size": MOST_BYTES}
    return KafkaSettings.model_construct(
        bootstrap_servers=(address,), connect_seconds=30, producer=producer
    )


def send_samples(address: str, per_second: float = 50) -> None:
    with Admin(_settings(address)) as admin:
        admin.create([TOPIC], _BROKERS_DEFAULT, {})
    with closing(Feed(address, cycle(SAMPLES), lambda seconds: seconds * per_second)) as feed:
        while True:
            if not feed.step():
                time.sleep(0.05)


if __name__ == "__main__":
    try:
        with until_stopped():
            send_samples(sys.argv[1], *map(float, sys.argv[2:3]))
    except HushwireError as error:
        sys.exit(f"error: {error}")
