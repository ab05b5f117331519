"""A batch's verdicts as Arrow columns. Only rows with something to explain cost Python work."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from hushwire.arrays import Floats
from hushwire.files.source import strings
from hushwire.scoring.verdicts import Verdicts

# The two halves of "0.123456", four bytes each.
_FIRST = np.frombuffer("".join(f"{n / 100:.2f}" for n in range(101)).encode(), np.uint32)
_LAST = np.frombuffer("".join(f"{n:04}" for n in range(10_000)).encode(), np.uint32)


class Results:
    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        # Rows that are plainly allowed differ only in their scores, so they share one record.
        special = verdicts.flagged | verdicts.unreadable
        rows = np.concatenate([np.flatnonzero(special), np.flatnonzero(~special)[:1]])
        self._records: list[dict[str, Any]] = verdicts.records(rows)
        self._record_of_row = np.where(special, np.cumsum(special) - 1, len(rows) - 1)

    def as_json(self) -> list[pa.Array | str]:
        """Parts that, joined row by row, spell one JSON object each."""
        heads = [
            _ENCODE(
                {"flagged": record["action"] != "allow"}
                | {key: value for key, value in record.items() if key != "scores"}
            )[:-1]
            for record in self._records
        ]
        parts: list[pa.Array | str] = [self._spread(heads)]
        before = ', "scores": {'
        for label, scores in self._verdicts.scores.items():
            parts += [f"{before}{_ENCODE(label)}: ", _decimals(scores)]
            before = ", "
        return [*parts, "}}"]

    def as_columns(self, prefix: str, scores_as_text: bool) -> dict[str, pa.Array]:
        columns = {"flagged": pa.array(self._verdicts.flagged)}
        for key in ("action", "reason"):
            columns[key] = self._spread([record[key] or "" for record in self._records])
        columns["spans"] = self._spread([_ENCODE(record["spans"]) for record in self._records])
        for label, scores in self._verdicts.scores.items():
            name = f"{label}_score" if label in columns else label
            columns[name] = _decimals(scores) if scores_as_text else pa.array(scores)
        return {f"{prefix}_{name}": column for name, column in columns.items()}

    def _spread(self, per_record: list[str]) -> pa.Array:
        return pa.array(per_record, pa.string()).take(self._record_of_row)


_ENCODE = json.JSONEncoder(check_circular=False).encode


def _decimals(probabilities: Floats) -> pa.Array:
    first, last = np.divmod(np.rint(probabilities * 1e6).astype(np.int32), 10_000)
    digits = np.column_stack([_FIRST[first], _LAST[last]]).tobytes()
    return strings(digits, np.arange(0, len(digits) + 1, 8))
