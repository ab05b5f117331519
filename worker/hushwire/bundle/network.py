"""Runs an exported network on ONNX Runtime.

A graph takes word ids, and as further inputs the big tables that its file leaves out: either the
shared vectors, or a convolution folded over them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnxruntime import OrtValue

from hushwire.arrays import Floats, Ids
from hushwire.bundle.chunks import Network
from hushwire.bundle.device import is_out_of_memory, open_session
from hushwire.bundle.parts import Member, Part, Shelf
from hushwire.bundle.vectors import VectorTable
from hushwire.errors import HushwireError
from hushwire.text.tokens import PADDING

CHUNK_WORDS = {"cpu": 2048, "cuda": 65536}
"""Few enough words for a CPU's cache, and enough to fill a GPU."""
FOLD_WORDS = 1024
NEVER = -1e30


@dataclass(frozen=True)
class Graph:
    """A session, with the tables that it needs already on its device."""

    session: Any
    tables: dict[str, Any]
    recurrent: bool

    def forward(self, ids: Ids, lengths: Ids) -> Floats:
        """Halves a batch that does not fit in memory, for as long as there is one to halve."""
        inputs = {"ids": ids, **self.tables}
        if self.recurrent:
            inputs["lengths"] = lengths
        try:
            margins: Floats = self.session.run(["margins"], inputs)[0]
            return margins
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            if len(ids) == 1:
                raise HushwireError(f"there is no memory to score one comment: {error}") from error
        halves = zip(np.array_split(ids, 2), np.array_split(lengths, 2), strict=True)
        return np.concatenate([self.forward(*half) for half in halves])


def fold(table: VectorTable, kernel: Floats) -> Floats:
    """What each word adds to each filter from each tap, as (tap, word, filter).

    At the middle tap `PADDING` sinks the sum, so that max-pooling needs no mask.
    """
    taps = np.empty((len(kernel), len(table), kernel.shape[2]), np.float32)
    for first in range(0, len(table), FOLD_WORDS):
        words = slice(first, first + FOLD_WORDS)
        np.matmul(table.rows(words), kernel, out=taps[:, words])
    taps[len(kernel) // 2, PADDING] = NEVER
    return taps


def load(part: Part, shelf: Shelf) -> Member:
    session = open_session(shelf.path(part, "onnx"), shelf.device, shelf.threads)
    table: VectorTable = shelf.get(part.uses["vectors"])
    recurrent = any(given.name == "lengths" for given in session.get_inputs())
    tables: dict[str, Any] = {"codes": table.codes, "scales": table.scales[:, None]}
    if not recurrent:
        with np.load(shelf.path(part, "weights")) as weights:
            tables = {f"tap{tap}": rows for tap, rows in enumerate(fold(table, weights["arr_0"]))}
    if shelf.device == "cuda":
        tables = {name: OrtValue.ortvalue_from_numpy(rows, "cuda") for name, rows in tables.items()}
    forward = Graph(session, tables, recurrent).forward
    labels = session.get_outputs()[0].shape[1]
    return Network.of(part, shelf, forward, labels, CHUNK_WORDS[shelf.device])
