"""Fetches sized by time, so that on a slow link they neither time out nor hold up the rest."""

import time
from collections.abc import Callable
from typing import Any

# The broker sends the first record batch whole, even if it is larger than this.
_SMALLEST = 64 << 10
_SECONDS = 1


class FetchSize:
    """Starts small, as nothing is known yet of the link's speed. For the client's I/O thread."""

    def __init__(self) -> None:
        self._bytes = _SMALLEST
        self._awaited: dict[int, int] = {}

    def fit(self, request: Any, broker: int) -> Callable[[Any], None]:
        """Limit a fetch that is about to be sent. Pass its answer or error to what this returns."""
        self._awaited[broker] = request.max_bytes = min(request.max_bytes, self._bytes)
        sent_at, allowed = time.monotonic(), _SECONDS + request.max_wait_ms / 1000

        def learn(answer: Any) -> None:
            self._awaited.pop(broker, None)
            if isinstance(answer, Exception):
                self._bytes = _SMALLEST
                return
            parts = (part for topic in answer.responses for part in topic.partitions)
            size = sum(len(part.records or b"") for part in parts)
            scale = min(allowed / max(time.monotonic() - sent_at, 1e-6), 4)
            # A small answer that came in time is no reason to shrink.
            self._bytes = max(int(size * scale), self._bytes if scale >= 1 else _SMALLEST)

        return learn

    def can_shrink(self, broker: int) -> bool:
        """Whether a fetch awaited from this broker asked for more than it had to."""
        return self._awaited.get(broker, 0) > _SMALLEST
