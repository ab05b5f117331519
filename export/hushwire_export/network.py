"""From the Keras model of a training run to the ONNX graph of a bundle."""

from functools import partial
from pathlib import Path
from typing import Any, cast

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import TensorProto, helper

from hushwire.arrays import Floats, Ids
from hushwire.members.chunks import Network, in_chunks
from hushwire.members.kernels.recurrence import FOLDED_UNITS
from hushwire.members.member import Member
from hushwire.parts import Part, PartStore
from hushwire.text.tokens import PADDING
from hushwire_export.keras_layout import directions, no_mask_warning, split
from hushwire_export.onnx_layers import (
    GraphBuilder,
    as_one_word,
    compact,
    folded_convolution,
    rectified,
    recurrence,
)

OPSET = 17
CHUNK_WORDS = 8192


@no_mask_warning()
def convert(part: Part, store: PartStore, folder: Path) -> Part:
    """Write the network into the bundle `folder`. The parts that it uses are not copied.

    `onnx` is the whole network. A CNN or a small `bigru_max` also has `head`, the layers after its
    max-pooling. `weights` holds plain arrays in Keras's order: the worker folds the first layer
    from them, and the trainer rebuilds the model to adapt it.
    """
    source = store.path(part, "keras")
    model = keras.saving.load_model(source)
    files = {"onnx": f"{source.stem}.onnx", "weights": f"{source.stem}.weights.npz"}
    np.savez(folder / files["weights"], *map(compact, model.get_weights()))
    reader, head = split(model)
    call = _function(head)
    rest, _ = tf2onnx.convert.from_function(call, call.input_signature, opset=OPSET)
    labels = head.output.shape[1]

    whole, short = GraphBuilder(), GraphBuilder()
    ids = whole.input("ids", TensorProto.INT32, ["rows", "steps"])
    if isinstance(reader, keras.layers.Conv1D):
        given = [rectified(whole, folded_convolution(whole, ids, reader), reader)]
        pooled = short.input("pooled", TensorProto.FLOAT, ["rows", reader.filters])
        after_pooling = [rectified(short, pooled, reader)]
    else:
        given = [recurrence(whole, ids, reader)]
        if reader.return_sequences:
            given.append(whole.add("Cast", ids, to=TensorProto.BOOL))
        units = directions(reader)[0].units
        settings = cast(dict[str, object], part.options["settings"])
        if settings["encoder"] == "bigru_max" and units in FOLDED_UNITS:
            after_pooling = as_one_word(short, 2 * units)
    _save(whole, given, rest, labels, folder / files["onnx"])
    if short.inputs:
        files["head"] = f"{source.stem}.head.onnx"
        _save(short, after_pooling, rest, labels, folder / files["head"])
    return part.model_copy(update={"files": files})


@no_mask_warning()
def original(part: Part, store: PartStore) -> Member:
    """The run's model as plain Keras computes it, to check the converted one against."""
    model = keras.saving.load_model(store.path(part, "keras"))
    table = store.get(part.uses["vectors"])
    call = _function(model).get_concrete_function()

    def forward(ids: Ids, lengths: Ids) -> Floats:
        return np.asarray(call(table.rows(ids), ids != PADDING))

    run = partial(in_chunks, forward, labels=model.output.shape[1], words=CHUNK_WORDS)
    return Network.of(part, store, run)


def _function(model: keras.Model) -> Any:
    return tf.function(
        lambda *inputs: model(list(inputs), training=False),
        input_signature=[tf.TensorSpec(x.shape, x.dtype, x.name) for x in model.inputs],
        autograph=False,
    )


def _save(
    front: GraphBuilder, given: list[str], rest: onnx.ModelProto, labels: int, path: Path
) -> None:
    """Write `front`, followed by `rest` with the values `given` as its inputs."""
    joints = [
        helper.make_node("Identity", [value], [wanted.name])
        for value, wanted in zip(given, rest.graph.input, strict=True)
    ]
    last = helper.make_node("Identity", [rest.graph.output[0].name], ["margins"])
    graph = helper.make_graph(
        [*front.nodes, *joints, *rest.graph.node, last],
        "network",
        front.inputs,
        [helper.make_tensor_value_info("margins", TensorProto.FLOAT, ["rows", labels])],
        [*front.constants, *rest.graph.initializer],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=rest.ir_version)
    onnx.checker.check_model(model)
    onnx.save(model, path)
