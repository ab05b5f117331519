"""Turns removals into reviews while there are suspiciously many of them."""

import threading
from dataclasses import replace

import numpy as np

from hushwire.arrays import Indices
from hushwire.scoring.verdicts import REMOVE, REVIEW, Explanation, Verdicts


class Brake:
    """Lets a removal through unless, with it, the window holds more than its share of them.

    Removals that were stopped count too, so the brake stays on for as long as the cause lasts.
    How the comments are cut into batches makes no difference.
    """

    def __init__(self, share: float, window: int) -> None:
        self._window = window
        self._lock = threading.Lock()
        self._seen = 0
        # Where in the traffic the latest removals were: as many as one window may hold.
        self._latest = np.full(round(share * window), -window, np.int64)

    def stopped(self, verdicts: Verdicts) -> Indices:
        """Count a batch, and return the rows of it that may not be removed."""
        rows = np.flatnonzero(verdicts.actions == REMOVE)
        with self._lock:
            first = self._seen
            self._seen += len(verdicts)
            if not len(rows):
                return rows
            places = np.concatenate([self._latest, first + rows])
            self._latest = places[len(rows) :]
        return np.asarray(rows[first + rows - places[: len(rows)] < self._window])


def soften(verdicts: Verdicts, stopped: Indices) -> Verdicts:
    """The same verdicts with these rows sent to review, and a reason that says so."""
    actions = verdicts.actions.copy()
    actions[stopped] = REVIEW

    def explain(_: Verdicts, rows: Indices) -> list[Explanation]:
        changed = (actions[rows] != verdicts.actions[rows]).tolist()
        return [
            (f"{reason} (brake)" if braked else reason, labels, spans)
            for (reason, labels, spans), braked in zip(
                verdicts.explain(verdicts, rows), changed, strict=True
            )
        ]

    return replace(verdicts, actions=actions, explain=explain)
