"""A model's first layer, computed the quick way on a CPU, from the layer's own weights.

Most words of a batch are repeats. So the input weights multiply each distinct word's vector once,
in one product, and what remains for each position is a look-up. That remainder runs in NumPy.
"""

from collections.abc import Callable, Sequence
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from scipy.sparse import csc_array

from hushwire.arrays import Floats, Ids, Indices
from hushwire_export.keras_layout import directions
from hushwire_trainer.members.keras import cells
from hushwire_trainer.members.keras.architectures import Tensor

Pullback = Callable[[Floats], Sequence[Floats]]
"""From a result's gradient to the gradients of the weights that made it."""


def read(layer: keras.Layer, vectors: Tensor, words: Tensor, lengths: Tensor) -> Tensor:
    """What the head is given. `words` indexes `vectors`, whose row 0 is the padding."""
    if isinstance(layer, keras.layers.Conv1D):
        projected = vectors @ tf.concat(tf.unstack(layer.kernel), axis=1)
        pooled = _in_numpy(partial(_pooled_taps, layer.kernel_size[0]), [words], [projected])
        return tf.nn.relu(tf.ensure_shape(pooled, (None, layer.filters)) + layer.bias)

    ways = directions(layer)
    units, is_gru = ways[0].units, isinstance(ways[0], keras.layers.GRUCell)
    kernels = tf.stack([way.recurrent_kernel.value for way in ways])
    biases = tf.stack([way.bias.value for way in ways])
    inner = biases
    if is_gru:
        # Of a GRU's second bias, only the candidate's third has to wait for the reset gate.
        inner = biases[:, 1]
        biases = biases[:, 0] + inner * tf.repeat([1.0, 1.0, 0.0], units)
    projected = vectors @ tf.concat([way.kernel.value for way in ways], axis=1)
    weights = [
        projected + tf.reshape(biases, [-1]),
        tf.transpose(tf.reshape(kernels, (len(ways), units, -1, units)), (2, 0, 1, 3)),
        tf.transpose(tf.reshape(inner, (len(ways), -1, 1, units)), (1, 0, 2, 3)),
    ]
    recur = partial(_recur, cells.gru if is_gru else cells.lstm, layer.return_sequences)
    return tf.ensure_shape(_in_numpy(recur, [words, lengths], weights), layer.output.shape)


def _in_numpy(
    forward: Callable[..., tuple[Floats, Pullback]], fixed: list[Tensor], weights: list[Tensor]
) -> Tensor:
    """Make a function that supplies its own gradient into a TensorFlow operation."""
    pullbacks: list[Pullback] = []

    def run(*arrays: Floats) -> Floats:
        result, pullback = forward(*arrays)
        pullbacks[:] = [pullback]
        return result

    def operation(*inputs: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        def gradient(upstream: Tensor) -> list[Tensor]:
            types = [tf.float32] * len(inputs)
            found = tf.numpy_function(lambda array: pullbacks.pop()(array), [upstream], types)
            found = tf.nest.flatten(found)
            return [tf.ensure_shape(d, x.shape) for d, x in zip(found, inputs, strict=True)]

        return tf.numpy_function(run, [*fixed, *inputs], tf.float32), gradient

    return tf.custom_gradient(operation)(*weights)


def _scatter(values: Floats, rows: Indices, count: int) -> Floats:
    """The gradient of taking `rows` from a table of `count` rows."""
    ones, columns = np.ones(rows.size, np.float32), np.arange(rows.size + 1)
    chosen = csc_array((ones, rows.ravel(), columns), shape=(count, rows.size))
    return np.asarray(chosen @ values.reshape(rows.size, -1))


def _pooled_taps(taps: int, words: Ids, projected: Floats) -> tuple[Floats, Pullback]:
    """Each filter's maximum over each row, before the bias. Only that one place has a gradient."""
    table = projected.reshape(len(projected), taps, -1)
    wide = np.pad(words, ((0, 0), (taps // 2, taps // 2)))
    sums = table[wide[:, : words.shape[1]], 0]
    for tap in range(1, taps):
        sums += table[wide[:, tap : tap + words.shape[1]], tap]
    sums[words == 0] = -np.inf

    def pullback(d_pooled: Floats) -> list[Floats]:
        places, d_table = sums.argmax(axis=1), np.zeros_like(table)
        for tap in range(taps):
            winners = np.take_along_axis(wide, places + tap, axis=1)
            entries = (winners * taps + tap) * table.shape[2] + np.arange(table.shape[2])
            np.add.at(d_table.reshape(-1), entries.ravel(), d_pooled.ravel())
        return [d_table.reshape(projected.shape)]

    return sums.max(axis=1), pullback


def _recur(
    cell: cells.Cell,
    sequences: bool,
    words: Ids,
    lengths: Ids,
    projected: Floats,
    kernel: Floats,
    bias: Floats,
) -> tuple[Floats, Pullback]:
    """The states at every word, with zeros on padding, or else each direction's last state."""
    gates, ways, units = kernel.shape[:3]
    rows, steps = np.arange(len(words)), np.arange(words.shape[1])[:, None]
    present = steps < lengths
    # The second direction reads each row mirrored, so that padding always comes last and the
    # cells need no mask. `order` is (time, direction, row), and is its own inverse.
    mirrored = np.where(present, lengths - 1 - steps, steps)
    order = np.stack([np.broadcast_to(steps, present.shape), mirrored][:ways], axis=1)
    way = np.arange(ways)[:, None]
    blocks = (words[rows, order] * ways + way)[:, None] * gates + np.arange(gates)[:, None, None]
    table = projected.reshape(-1, units)
    states, backward = cell(table.take(blocks, axis=0), kernel, bias)

    wanted = order if sequences else (lengths - 1)[None, None]
    picks = ((wanted * ways + way) * len(rows) + rows).transpose(2, 0, 1)
    result = states.reshape(-1, units).take(picks, axis=0)
    if sequences:
        result[~present.T] = 0

    def pullback(d_result: Floats) -> list[Floats]:
        d_states = np.zeros_like(states)
        d_states.reshape(-1, units)[picks] = d_result.reshape(result.shape)
        d_states.swapaxes(1, 2)[~present] = 0
        d_gates, d_kernel, d_bias = backward(d_states)
        return [_scatter(d_gates, blocks, len(table)).reshape(projected.shape), d_kernel, d_bias]

    shape = (len(rows), -1, ways * units) if sequences else (len(rows), ways * units)
    return result.reshape(shape), pullback
