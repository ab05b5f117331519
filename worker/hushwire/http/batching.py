"""Scores the comments of concurrent requests together, and shares the time among requests.

Scoring runs on the event loop. Requests that arrive meanwhile wait in their sockets and make up
the next batch, so batches grow with the load, and a request to an idle server waits for nothing.
"""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from hushwire.http.refusals import RefusalError
from hushwire.runtime.model import LiveModel
from hushwire.scoring.moderator import Moderator, oversized
from hushwire.telemetry.metrics import Metrics

Record = dict[str, Any]

# Work is measured in characters, plus this many for each comment.
_COMMENT_COST = 128
PIECE_COST = 16 << 10
_BATCH_COST = 64 << 10
# The loop accepts no connection while it scores, so a slow model gets smaller pieces.
_PIECE_SECONDS, _LEAST_PIECE_COST = 0.005, 1 << 10


@dataclass(slots=True)
class _Job:
    moderator: Moderator
    texts: Sequence[str]
    community: str | None
    counted: bool
    cost: int
    done: "asyncio.Future[list[Record]]"


class Batcher:
    """Use it from one event loop."""

    def __init__(self, live: LiveModel, metrics: Metrics) -> None:
        self._live, self._metrics = live, metrics
        self._waiting: deque[_Job] = deque()
        self._large_request_lock = asyncio.Lock()
        self._long_comments = ThreadPoolExecutor(1, "long-comments")
        self._piece_cost = PIECE_COST

    def close(self) -> None:
        """Wait for a long comment that is being scored, which the process's exit would do later."""
        self._long_comments.shutdown(cancel_futures=True)

    async def judge(
        self,
        moderator: Moderator,
        texts: Sequence[str],
        community: str | None = None,
        counted: bool = True,
    ) -> list[Record]:
        """A record for each text. Metrics, brake and shadow see only texts that are `counted`."""
        if oversized(texts):
            raise RefusalError(413, "A comment is over the limit of 1 MiB.", "COMMENT_TOO_LONG")
        loop = asyncio.get_running_loop()
        records: list[Record] = []
        for piece, cost in self._pieces(texts):
            job = _Job(moderator, piece, community, counted, cost, loop.create_future())
            if cost > PIECE_COST:
                # One comment cannot be cut up. The kernels release the GIL, so the loop goes on.
                records += await loop.run_in_executor(self._long_comments, self._records, [job])
            elif len(piece) == len(texts):
                records += await self._enqueue(job)
            else:
                # However many large requests there are, a batch holds one piece of one of them.
                async with self._large_request_lock:
                    records += await self._enqueue(job)
        return records

    def _enqueue(self, job: _Job) -> "asyncio.Future[list[Record]]":
        if not self._waiting:
            job.done.get_loop().call_soon(self._next_batch)
        self._waiting.append(job)
        return job.done

    def _next_batch(self) -> None:
        # Around a swap, each request is answered wholly by the model that it began with.
        groups: dict[tuple[int, bool], list[_Job]] = {}
        cost = 0
        while self._waiting and cost < _BATCH_COST:
            job = self._waiting.popleft()
            groups.setdefault((id(job.moderator), job.counted), []).append(job)
            cost += job.cost
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._next_batch)
        began = time.perf_counter()
        for jobs in groups.values():
            self._answer([job for job in jobs if not job.done.cancelled()])
        if cost > _LEAST_PIECE_COST // 2:
            fitting = int(cost * _PIECE_SECONDS / max(time.perf_counter() - began, 1e-6))
            self._piece_cost = min(max(fitting, _LEAST_PIECE_COST), PIECE_COST)

    def _answer(self, jobs: list[_Job]) -> None:
        try:
            records = iter(self._records(jobs) if jobs else ())
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].done.set_exception(error)
            else:
                # A comment that breaks the model fails its own request, and no other.
                for job in jobs:
                    self._answer([job])
            return
        for job in jobs:
            job.done.set_result(list(islice(records, len(job.texts))))

    def _records(self, jobs: list[_Job]) -> list[Record]:
        texts = [text for job in jobs for text in job.texts]
        communities = [job.community for job in jobs for _ in job.texts]
        moderator, rows = jobs[0].moderator, np.arange(len(texts))
        if not jobs[0].counted:
            return moderator.judge(texts, communities).records(rows)
        verdicts = self._live.judge(texts, communities, using=moderator)
        records = verdicts.records(rows)
        self._metrics.judged(verdicts)
        return records

    def _pieces(self, texts: Sequence[str]) -> Iterator[tuple[Sequence[str], int]]:
        """Runs of texts with their costs. Only a run of one text can cost more than PIECE_COST."""
        first = cost = 0
        for at, text in enumerate(texts):
            own = len(text) + _COMMENT_COST
            if cost and cost + own > self._piece_cost:
                yield texts[first:at], cost
                first, cost = at, 0
            cost += own
        if cost:
            yield texts[first:], cost
