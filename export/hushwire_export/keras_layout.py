"""The shape that every network has: a first layer named `reader`, then a model named `head`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import keras


@contextmanager
def no_mask_warning() -> Iterator[None]:
    """Keras warns that a recurrent layer does not pass its mask on. Our heads take their own."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Layer '(reader|forward_|backward_).* mask attached")
        yield


def split(model: keras.Model) -> tuple[keras.Layer, keras.Model]:
    """The reader and the head.

    A convolution reaches the head max-pooled and rectified. A recurrent layer gives either its
    last states, or a state for every word, and then the head also takes the mask.
    """
    return model.get_layer("reader"), model.get_layer("head")


def directions(reader: keras.Layer) -> list[keras.Layer]:
    """The one or two cells of a recurrent reader, the forward one first."""
    if isinstance(reader, keras.layers.Bidirectional):
        return [reader.forward_layer.cell, reader.backward_layer.cell]
    return [reader.cell]
