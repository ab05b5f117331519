"""A batch's verdicts as Arrow columns. Only rows with something to explain cost Python work."""

import json
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushwire.arrays import Floats
from hushwire.files.input import strings
from hushwire.scoring.verdicts import ACTIONS, Verdicts

_OPENINGS = [
    f'{{"flagged": {json.dumps(action != "allow")}, "action": "{action}", "priority": '
    for action in ACTIONS
]
# A score is spelled by looking up its two halves, "0.12" and "3456", which are four bytes each.
_FIRST_HALVES = np.frombuffer("".join(f"{n / 100:.2f}" for n in range(101)).encode(), np.uint32)
_LAST_HALVES = np.frombuffer("".join(f"{n:04}" for n in range(10_000)).encode(), np.uint32)


class VerdictColumns:
    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        flagged = verdicts.flagged
        rows = np.flatnonzero(flagged)
        explained = verdicts.explain(verdicts, rows) if len(rows) else []
        # Every allowed row shares the first explanation, which is empty.
        self._reasons, self._labels, self._spans = zip((None, [], []), *explained, strict=True)
        self._explanation_of_row = np.cumsum(flagged) * flagged

    def as_json(self) -> list[pa.Array | str]:
        """Parts that, joined row by row, spell one JSON object each."""
        verdicts = self._verdicts
        middles = list(map(_reason_and_labels, self._reasons, map(tuple, self._labels)))
        parts = [
            pa.array(_OPENINGS).take(verdicts.actions),
            _decimals(verdicts.priority),
            self._for_each_row(middles),
            self._spans_as_json(),
            pc.if_else(verdicts.unreadable, ', "unreadable": true', ', "unreadable": false'),
        ]
        scores: list[pa.Array | str] = []
        for label, column in verdicts.scores.items():
            scores += [f"{', ' * bool(scores)}{json.dumps(label)}: ", _decimals(column)]
        if not verdicts.scored.all():
            scores = [pc.binary_join_element_wise(*scores, "").fill_null("")]
        return [*parts, ', "scores": {', *scores, "}}"]

    def as_columns(self, prefix: str, scores_as_text: bool) -> dict[str, pa.Array]:
        numbers = _decimals if scores_as_text else partial(pa.array, from_pandas=True)
        columns = {
            "flagged": pa.array(self._verdicts.flagged),
            "action": pa.array(ACTIONS).take(self._verdicts.actions),
            "priority": numbers(self._verdicts.priority),
            "reason": self._for_each_row(self._reasons).fill_null(""),
            "spans": self._spans_as_json(),
        }
        for label, scores in self._verdicts.scores.items():
            name = f"{label}_score" if label in columns else label
            columns[name] = numbers(scores)
        return {f"{prefix}_{name}": column for name, column in columns.items()}

    def _spans_as_json(self) -> pa.Array:
        edges = np.fromiter(chain.from_iterable(chain.from_iterable(self._spans)), np.int64)
        starts, ends = (pa.array(edges[side::2]).cast(pa.string()) for side in (0, 1))
        spans = pc.binary_join_element_wise('{"start": ', starts, ', "end": ', ends, "}", "")
        offsets = np.cumsum([0, *map(len, self._spans)], dtype=np.int32)
        joined = pc.binary_join(pa.ListArray.from_arrays(offsets, spans), ", ")
        return pc.binary_join_element_wise("[", joined, "]", "").take(self._explanation_of_row)

    def _for_each_row(self, per_explanation: Sequence[str | None]) -> pa.Array:
        return pa.array(per_explanation, pa.string()).take(self._explanation_of_row)


@lru_cache(4096)
def _reason_and_labels(reason: str | None, labels: tuple[str, ...]) -> str:
    return f', "reason": {json.dumps(reason)}, "labels": {json.dumps(labels)}, "spans": '


def _decimals(probabilities: Floats) -> pa.Array:
    """NaN becomes null."""
    first, last = np.divmod(np.rint(np.fmax(probabilities, 0) * 1e6).astype(np.int32), 10_000)
    digits = np.column_stack([_FIRST_HALVES[first], _LAST_HALVES[last]]).tobytes()
    spelled, missing = strings(digits, np.arange(0, len(digits) + 1, 8)), np.isnan(probabilities)
    return pc.if_else(missing, None, spelled) if missing.any() else spelled
