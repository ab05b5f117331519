"""The shape that every network has: a first layer named `reader`, then a model named `head`."""

import warnings

import keras

# Keras says this of every recurrent layer that is given a mask, although the layer obeys it. It
# only means that the mask is not passed on, and our heads take theirs as an input.
warnings.filterwarnings("ignore", r"Layer '(reader|forward_|backward_).* with a mask attached")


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
