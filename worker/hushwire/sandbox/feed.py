"""Comments for a topic: our own samples, or a user's file.

`python -m hushwire.sandbox.feed HOST:PORT [PER_SECOND]` sends the samples until it is stopped.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

from kafka import KafkaProducer
from kafka.errors import KafkaError

from hushwire.errors import HushwireError
from hushwire.runtime.signals import until_stopped

TOPIC = "comments"
SAMPLES = Path(__file__).with_name("samples.txt").read_text(encoding="utf-8").splitlines()
_IN_FLIGHT = 2000


class Feed:
    """Sends comments at a pace: `due(seconds)` is how many should have gone by then."""

    def __init__(self, address: str, texts: Iterable[str], due: Callable[[float], float]) -> None:
        self.sent = 0
        self.finished = False
        self._texts: Iterator[str] = iter(texts)
        self._due = due
        try:
            self._producer = KafkaProducer(bootstrap_servers=address, linger_ms=5)
        except KafkaError:
            raise HushwireError(f"no Kafka broker answers at {address}.") from None
        self._began = time.monotonic()

    def step(self) -> int:
        """Send what is due, wait until the broker has it, and return how many that was."""
        wanted = int(min(self._due(time.monotonic() - self._began) - self.sent, _IN_FLIGHT))
        texts = list(islice(self._texts, max(wanted, 0)))
        self.finished |= len(texts) < wanted
        try:
            sends = [
                self._producer.send(TOPIC, json.dumps({"id": number, "text": text}).encode())
                for number, text in enumerate(texts, self.sent + 1)
            ]
            for send in sends:
                send.get(60)
                self.sent += 1
        except KafkaError as error:
            raise HushwireError(f"Kafka did not take a comment: {error}") from None
        return len(texts)

    def close(self) -> None:
        self._producer.close(timeout=1)


def send_samples(address: str, per_second: float = 50) -> None:
    feed = Feed(address, cycle(SAMPLES), lambda seconds: seconds * per_second)
    try:
        while True:
            if not feed.step():
                time.sleep(0.05)
    finally:
        feed.close()


if __name__ == "__main__":
    try:
        with until_stopped():
            send_samples(sys.argv[1], *map(float, sys.argv[2:3]))
    except HushwireError as error:
        sys.exit(f"error: {error}")
