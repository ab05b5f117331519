"""A small Bi-GRU over fixed word vectors: a table look-up and a small product for each word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushwire.arrays import Floats, Ids, Indices, aligned
from hushwire.members.vectors import VectorTable
from hushwire.text.compiled import kernel, step
from hushwire.text.tokens import PADDING, Tokens

FOLDED_UNITS = range(8, 49, 8)
"""The kernel takes eight units at a time. The weights of more than 48 outgrow the first cache."""
FOLDED_WORDS = 20_480
"""The rest are two thirds of a vocabulary, and of the memory, but few words of a comment."""

_ONE, _HALF = np.float32(1), np.float32(0.5)
_SATURATED = np.float32(7.2)
# Lambert's continued fraction for tanh, cut after eleven terms: highest power of x² first.
_ABOVE = tuple(np.array([1, 2145, 675675, 64324260, 1964187225, 13749310575], np.float32))
_BELOW = tuple(np.array([66, 45045, 7567560, 413513100, 6547290750, 13749310575], np.float32))


@dataclass(frozen=True)
class Recurrence:
    gates: Floats
    """What each of the commonest words gives each gate: (word, direction, gate)."""
    table: VectorTable
    inputs: Floats
    given: Floats
    """The input weights and biases of each direction, which other words go through as they come."""
    kernels: Floats
    biases: Floats
    """The recurrent weights of each direction."""

    @classmethod
    def fold(cls, table: VectorTable, weights: Sequence[Floats]) -> "Recurrence":
        """`weights` start with each direction's two kernels and its biases, as in Keras."""
        given, recurrent = map(np.ascontiguousarray, np.stack(weights[2:6:3], axis=1))
        common = VectorTable(table.codes[:FOLDED_WORDS], table.scales[:FOLDED_WORDS])
        gates = common.times(np.hstack(weights[0:6:3])).reshape(len(common), *given.shape)
        gates += given
        inputs = np.pad(np.stack(weights[0:6:3]), ((0, 0), (0, -table.width % 8), (0, 0)))
        kernels = np.stack(weights[1:6:3], out=aligned(2, *weights[1].shape))
        return cls(gates, table, inputs, given, kernels, recurrent)

    def pool(self, tokens: Tokens) -> Floats:
        """Each unit's highest state in each row, the directions side by side."""
        return _pool(
            tokens.ids, tokens.starts, tokens.lengths, self.gates, self.table.codes,
            self.table.scales, self.inputs, self.given, self.kernels, self.biases,
        )  # fmt: skip


@step
def _tanh(x: np.float32) -> np.float32:
    """Within 2e-6, in arithmetic that the compiler can vectorise."""
    x = min(max(x, -_SATURATED), _SATURATED)
    square, above, below = x * x, _ABOVE[0], _BELOW[0]
    for power in range(1, len(_ABOVE)):
        above, below = above * square + _ABOVE[power], below * square + _BELOW[power]
    return np.float32(x * above / below)


@step
def _sigmoid(x: np.float32) -> np.float32:
    return _HALF + _HALF * _tanh(_HALF * x)


@step
def _multiply(state: Floats, weights: Floats, bias: Floats, product: Floats) -> None:
    for gate in range(len(product)):
        product[gate] = bias[gate]
    for first in range(0, len(state), 8):
        some, rows = state[first:], weights[first:]
        a, b, c, d, e, f, g, h = (
            some[0], some[1], some[2], some[3], some[4], some[5], some[6], some[7],
        )  # fmt: skip
        for gate in range(len(product)):
            total = product[gate] + a * rows[0, gate] + b * rows[1, gate] + c * rows[2, gate]
            total = total + d * rows[3, gate] + e * rows[4, gate] + f * rows[5, gate]
            product[gate] = total + g * rows[6, gate] + h * rows[7, gate]


@step
def _advance(state: Floats, given: Floats, echo: Floats, highest: Floats) -> None:
    """`given` comes from the word and `echo` from the last state: update, reset and candidate."""
    units = len(highest)
    for gate in range(2 * units):
        echo[gate] = _sigmoid(given[gate] + echo[gate])
    resets, proposed, recalled = echo[units:], given[2 * units :], echo[2 * units :]
    for unit in range(units):
        candidate = _tanh(proposed[unit] + resets[unit] * recalled[unit])
        state[unit] = now = candidate + echo[unit] * (state[unit] - candidate)
        highest[unit] = max(highest[unit], now)


@kernel
def _pool(
    ids: Ids,
    starts: Indices,
    lengths: Indices,
    gates: Floats,
    codes: NDArray[np.int8],
    scales: Floats,
    inputs: Floats,
    given: Floats,
    kernels: Floats,
    biases: Floats,
) -> Floats:
    units = kernels.shape[1]
    pooled = np.full((len(starts), 2, units), -_ONE)
    state, echo = np.empty(units, np.float32), np.empty(3 * units, np.float32)
    vector, rare = np.zeros(inputs.shape[1], np.float32), np.empty_like(echo)
    # One direction at a time, so that its weights stay in the cache.
    for way in range(2):
        for row in range(len(starts)):
            state[:] = 0
            for count in range(lengths[row]):
                word = np.uint32(ids[starts[row] + (lengths[row] - 1 - count if way else count)])
                if word >= len(codes):
                    raise IndexError("a word id lies outside the table of vectors")
                _multiply(state, kernels[way], biases[way], echo)
                if word < len(gates):
                    _advance(state, gates[word, way], echo, pooled[row, way])
                    continue
                for at in range(codes.shape[1]):
                    vector[at] = codes[word, at] * scales[word]
                _multiply(vector, inputs[way], given[way], rare)
                _advance(state, rare, echo, pooled[row, way])
            if not lengths[row]:  # Keras reads one step of padding, and masks it by taking 1 off.
                _advance(state, gates[PADDING, way], biases[way].copy(), pooled[row, way])
                for unit in range(units):
                    pooled[row, way, unit] = max(state[unit], 0) - 1
    return pooled.reshape(len(starts), 2 * units)
