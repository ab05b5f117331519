"""From the Keras model of a training run to the ONNX graph of a bundle."""

from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import TensorProto, helper

from hushwire.arrays import Floats, Ids
from hushwire.bundle.chunks import Network
from hushwire.bundle.parts import Member, Part, Shelf
from hushwire.text.tokens import PADDING
from hushwire_export.keras_layout import split
from hushwire_export.onnx_readers import Graph, folded_convolution, recurrence

OPSET = 17
CHUNK_WORDS = 8192


def convert(part: Part, shelf: Shelf, folder: Path) -> Part:
    """Write the network into the bundle `folder`. The parts that it uses are not copied.

    The weights are also kept as plain arrays, in Keras's order. The worker folds a convolution
    from them, and the trainer can rebuild the model to adapt it.
    """
    source = shelf.path(part, "keras")
    model = keras.saving.load_model(source)
    files = {"onnx": f"{source.stem}.onnx", "weights": f"{source.stem}.weights.npz"}
    onnx.save(_to_onnx(model), folder / files["onnx"])
    np.savez(folder / files["weights"], *model.get_weights())
    return part.model_copy(update={"files": files})


def original(part: Part, shelf: Shelf) -> Member:
    """The run's model as plain Keras computes it, to check the converted one against."""
    model = keras.saving.load_model(shelf.path(part, "keras"))
    table = shelf.get(part.uses["vectors"])
    call = _traced(model)

    def forward(ids: Ids, lengths: Ids) -> Floats:
        return np.asarray(call(table.rows(ids), ids != PADDING))

    return Network.of(part, shelf, forward, model.output.shape[1], CHUNK_WORDS)


def _traced(model: keras.Model) -> tf.types.experimental.PolymorphicFunction:
    return tf.function(
        lambda *inputs: model(list(inputs), training=False),
        input_signature=[tf.TensorSpec(x.shape, x.dtype, x.name) for x in model.inputs],
        autograph=False,
    )


def _to_onnx(model: keras.Model) -> onnx.ModelProto:
    """The reader as written by hand, followed by the head as tf2onnx converts it."""
    reader, head = split(model)
    call = _traced(head)
    converted, _ = tf2onnx.convert.from_function(call, call.input_signature, opset=OPSET)
    rest = converted.graph

    graph = Graph()
    ids = graph.input("ids", TensorProto.INT32, ["rows", "steps"])
    read = folded_convolution if isinstance(reader, keras.layers.Conv1D) else recurrence
    given = [read(graph, ids, reader)]
    if len(rest.input) == 2:
        given.append(graph.add("Cast", ids, to=TensorProto.BOOL))
    joints = [
        helper.make_node("Identity", [value], [wanted.name])
        for value, wanted in zip(given, rest.input, strict=True)
    ]
    last = helper.make_node("Identity", [rest.output[0].name], ["margins"])
    whole = helper.make_graph(
        [*graph.nodes, *joints, *rest.node, last],
        "network",
        graph.inputs,
        [
            helper.make_tensor_value_info(
                "margins", TensorProto.FLOAT, ["rows", head.output.shape[1]]
            )
        ],
        [*graph.constants, *rest.initializer],
    )
    joined = helper.make_model(
        whole, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=converted.ir_version
    )
    onnx.checker.check_model(joined)
    return joined
