"""The architectures, in built-in Keras layers, so that a saved model loads anywhere.

A model takes word vectors and a mask of the real words, and gives log-odds. Its first layer is
named `reader` and its last `head`. The reader does nearly all the arithmetic, so training and
export each have a fast form of it; both run the head as it is written here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
from keras import layers, ops

from hushwire_export.keras_layout import no_mask_warning
from hushwire_trainer.recipe import NetworkSettings

Tensor = Any
UNITS = 64
KERNEL = 3


def convolution(units: int) -> keras.Layer:
    return layers.Conv1D(units, KERNEL, padding="same", name="reader")


def one_way(kind: type[keras.Layer], units: int) -> keras.Layer:
    return kind(units, name="reader")


def both_ways(kind: type[keras.Layer], units: int, sequences: bool = False) -> keras.Layer:
    return layers.Bidirectional(kind(units, return_sequences=sequences), name="reader")


def _column(mask: Tensor) -> Tensor:
    return ops.expand_dims(ops.cast(mask, "float32"), -1)


def rectified_maximum(steps: Tensor, mask: Tensor) -> Tensor:
    """Max-pooling and ReLU. Padding counts as zero, which ReLU makes the floor anyway."""
    return ops.relu(ops.max(steps * _column(mask), axis=1))


def maximum(states: Tensor, mask: Tensor) -> Tensor:
    """A recurrent state is above -1, and zero on padding, so padding moved to -1 never wins.

    The floor is for an empty row, which may or may not have padding after its one step.
    """
    return ops.maximum(ops.max(states + (_column(mask) - 1), axis=1), -1)


def convolved(states: Tensor, mask: Tensor) -> Tensor:
    return rectified_maximum(layers.Conv1D(UNITS, KERNEL, padding="same")(states), mask)


def attended(states: Tensor, mask: Tensor) -> Tensor:
    """The mean over words of scaled dot-product self-attention."""
    present = _column(mask)
    likeness = ops.matmul(states, ops.transpose(states, (0, 2, 1))) * states.shape[-1] ** -0.5
    attention = ops.softmax(likeness + ops.transpose(present - 1, (0, 2, 1)) * 1e4)
    # Averaging the attention before applying it gives the same result for less work.
    shares = ops.sum(attention * present, axis=1, keepdims=True)
    words = ops.maximum(ops.sum(present, axis=1), 1)
    return ops.squeeze(ops.matmul(shares, states), axis=1) / words


@dataclass(frozen=True)
class Encoder:
    reader: Callable[[int], keras.Layer]
    pool: Callable[[Tensor, Tensor], Tensor] | None = None
    """Sums up a reader that gives a state for every word."""
    units: int = UNITS


ENCODERS: dict[str, Encoder] = {
    "cnn": Encoder(convolution),
    "lstm": Encoder(partial(one_way, layers.LSTM)),
    "gru": Encoder(partial(one_way, layers.GRU)),
    "bilstm": Encoder(partial(both_ways, layers.LSTM)),
    "bigru": Encoder(partial(both_ways, layers.GRU)),
    "cnn_bilstm": Encoder(partial(both_ways, layers.LSTM, sequences=True), convolved, units=100),
    "attention_bilstm": Encoder(partial(both_ways, layers.LSTM, sequences=True), attended),
    "bigru_max": Encoder(partial(both_ways, layers.GRU, sequences=True), maximum),
}


@no_mask_warning()
def build_network(settings: NetworkSettings, width: int, labels: int) -> keras.Model:
    """An untrained model for word vectors of the given width."""
    encoder = ENCODERS[settings.encoder]
    vectors = keras.Input((None, width), name="vectors")
    mask = keras.Input((None,), dtype="bool", name="mask")
    reader = encoder.reader(settings.units or encoder.units)
    if isinstance(reader, layers.Conv1D):
        read = rectified_maximum(reader(vectors), mask)
    else:
        # cuDNN refuses an empty row, so the first step is always read.
        first = ops.equal(ops.cumsum(ops.ones_like(mask, dtype="int32"), axis=1), 1)
        read = reader(vectors, mask=ops.logical_or(mask, first))
    head = _head(settings, read.shape[1:], labels)
    return keras.Model([vectors, mask], head([read, mask] if encoder.pool else [read]))


def _head(settings: NetworkSettings, shape: tuple[int | None, ...], labels: int) -> keras.Model:
    inputs = [keras.Input(shape, name="read")]
    summary = inputs[0]
    if pool := ENCODERS[settings.encoder].pool:
        inputs.append(keras.Input((None,), dtype="bool", name="present"))
        summary = pool(*inputs)
    hidden = layers.Dense(settings.hidden, activation="relu")(summary)
    hidden = layers.Dropout(settings.dropout)(hidden)
    if settings.output == "sigmoid":
        return keras.Model(inputs, layers.Dense(labels)(hidden), name="head")
    # The log-odds of a softmax over two classes is the difference of its inputs.
    against, towards = ops.split(layers.Dense(2 * labels)(hidden), 2, axis=-1)
    return keras.Model(inputs, towards - against, name="head")
