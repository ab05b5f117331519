"""Runs an exported network on ONNX Runtime.

A graph takes word ids, and as further inputs the big tables that its file leaves out: either the
shared vectors, or a convolution folded over them. On a CPU, kernels run the first layer of a CNN
or a small Bi-GRU, several times as fast, and ONNX Runtime runs the layers after it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from onnxruntime import OrtValue

from hushwire.arrays import Floats, Ids
from hushwire.errors import HushwireError
from hushwire.members.chunks import Network, in_chunks
from hushwire.members.device import is_out_of_memory, open_session
from hushwire.members.kernels.convolution import fold, pool
from hushwire.members.kernels.recurrence import Recurrence
from hushwire.members.member import Member
from hushwire.members.vectors import VectorTable
from hushwire.parts import Part, PartStore
from hushwire.text.tokens import Tokens

CPU_WORDS = 2048
GPU_WORDS = 65536
"""Words in a chunk: few enough for a CPU's cache, or enough to fill a GPU."""
POOLED_ROWS = 1024


class WholeNetwork:
    """A whole network in one session, with its tables already on the device."""

    def __init__(self, session: Any, tables: dict[str, Any], words: int) -> None:
        self._session, self._tables, self._words = session, tables, words
        self._takes_lengths = any(given.name == "lengths" for given in session.get_inputs())
        self._labels = session.get_outputs()[0].shape[1]

    def run(self, tokens: Tokens) -> Floats:
        return in_chunks(self._forward, tokens, self._labels, self._words)

    def _forward(self, ids: Ids, lengths: Ids) -> Floats:
        """Halves a chunk that does not fit in memory, down to single rows."""
        inputs = {"ids": ids, **self._tables}
        if self._takes_lengths:
            inputs["lengths"] = lengths
        try:
            return np.asarray(self._session.run(["margins"], inputs)[0])
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            if len(ids) == 1:
                raise HushwireError(f"there is no memory to score one comment: {error}") from error
        halves = zip(np.array_split(ids, 2), np.array_split(lengths, 2), strict=True)
        return np.concatenate([self._forward(*half) for half in halves])


@dataclass(frozen=True)
class Folded:
    """A first layer in a kernel. Rows are read where they lie, with no sorting or padding."""

    pool: Callable[[Tokens], Floats]
    head: Any

    def run(self, tokens: Tokens) -> Floats:
        if len(tokens) <= POOLED_ROWS:
            return np.asarray(self.head.run(["margins"], {"pooled": self.pool(tokens)})[0])
        chunks = np.array_split(np.arange(len(tokens)), -(-len(tokens) // POOLED_ROWS))
        return np.concatenate([self.run(tokens.take(rows)) for rows in chunks])


def load(part: Part, store: PartStore) -> Member:
    table: VectorTable = store.get(part.uses["vectors"])
    tables: dict[str, Any] = {"codes": table.codes, "scales": table.scales[:, None]}
    if "head" in part.files:
        with np.load(store.path(part, "weights")) as stored:
            weights = [array.astype(np.float32) for array in stored.values()]
        taps = fold(table, weights[0]) if weights[0].ndim == 3 else None
        if store.device == "cpu":
            pooling = Recurrence.fold(table, weights).pool if taps is None else partial(_pool, taps)
            # So small a graph would only lose time to more threads.
            head = open_session(store.path(part, "head"), "cpu", threads=1)
            return Network.of(part, store, Folded(pooling, head).run)
        if taps is not None:
            tables = {f"tap{tap}": np.ascontiguousarray(taps[:, tap]) for tap in range(3)}
    session = open_session(store.path(part, "onnx"), store.device, store.threads)
    if store.device == "cpu":
        return Network.of(part, store, WholeNetwork(session, tables, CPU_WORDS).run)
    on_gpu = {name: OrtValue.ortvalue_from_numpy(rows, "cuda") for name, rows in tables.items()}
    return Network.of(part, store, WholeNetwork(session, on_gpu, GPU_WORDS).run)


def _pool(taps: Floats, tokens: Tokens) -> Floats:
    return pool(tokens.ids, tokens.starts, tokens.lengths, taps)
