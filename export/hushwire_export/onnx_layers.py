"""A network's first layer in ONNX, from word ids to what the head is given.

tf2onnx would make a `Loop` of a recurrent layer, and a product per word of a convolution. These
graphs use the fused `GRU` and `LSTM` nodes, and look-ups. They use no node that asks for a shape,
since ONNX Runtime would move those off the GPU. Big tables are inputs, which the worker supplies.
"""

from typing import Any

import keras
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from hushwire_export.keras_layout import directions

END = np.iinfo(np.int64).max
GATE_ORDER = {"GRU": [0, 1, 2], "LSTM": [0, 3, 1, 2]}
"""Where each of ONNX's gates lies in Keras's weights."""


def compact(array: np.ndarray) -> np.ndarray:
    """Weights in half precision, if that loses nothing."""
    if array.dtype != np.float32 or array.ndim < 2:
        return array
    halved = array.astype(np.float16)
    return halved if np.array_equal(halved, array) else array


class GraphBuilder:
    """Nodes and inputs in the making. Values are known by name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.constants: list[onnx.TensorProto] = []

    def input(self, name: str, kind: int, shape: list[int | str]) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def add(self, op: str, *inputs: object, outputs: int = 1, **attributes: Any) -> str:
        """Add a node and name its last output. Inputs that are not names become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"reader/{op}_{len(self.nodes)}"
        results = [""] * (outputs - 1) + [name]
        self.nodes.append(helper.make_node(op, names, results, name, **attributes))
        return name

    def _constant(self, value: object) -> str:
        name = f"reader/constant_{len(self.constants)}"
        array = np.asarray(value)
        stored = compact(array)
        self.constants.append(numpy_helper.from_array(stored, name))
        return name if stored is array else self.add("Cast", name, to=TensorProto.FLOAT)


def folded_convolution(graph: GraphBuilder, ids: str, layer: keras.Layer) -> str:
    """What `hushwire.members.kernels.convolution.pool` gives, in a form that a GPU can run."""
    taps, _, filters = layer.kernel.shape
    steps = graph.add("Transpose", ids)
    edge = [graph.add("Mul", graph.add("Slice", steps, [0], [1]), np.int32(0))] * (taps // 2)
    wide = graph.add("Concat", *edge, steps, *edge, axis=0)
    total = ""
    for tap in range(taps):
        table = graph.input(f"tap{tap}", TensorProto.FLOAT, ["words", filters])
        shifted = graph.add("Slice", wide, [tap], [tap + 1 - taps or END])
        rows = graph.add("Gather", table, shifted)
        total = graph.add("Add", total, rows) if total else rows
    return graph.add("ReduceMax", total, axes=[0], keepdims=0)


def rectified(graph: GraphBuilder, pooled: str, layer: keras.Layer) -> str:
    """A convolution's bias and ReLU, which can wait until after max-pooling."""
    _, bias = layer.get_weights()
    return graph.add("Relu", graph.add("Add", pooled, bias))


def as_one_word(graph: GraphBuilder, width: int) -> list[str]:
    """States that are max-pooled already, and a mask, for a head that would pool them itself."""
    pooled = graph.input("pooled", TensorProto.FLOAT, ["rows", width])
    present = graph.add("Greater", graph.add("ReduceMax", pooled, axes=[1]), np.float32(-2))
    return [graph.add("Unsqueeze", pooled, [1]), present]


def recurrence(graph: GraphBuilder, ids: str, layer: keras.Layer) -> str:
    """The last states, or those at every word, with the directions side by side."""
    cells = directions(layer)
    op = "GRU" if isinstance(cells[0], keras.layers.GRUCell) else "LSTM"
    units, width = cells[0].units, cells[0].kernel.shape[0]
    columns = np.arange(len(GATE_ORDER[op]) * units).reshape(-1, units)[GATE_ORDER[op]].ravel()
    kernel, recurrent_kernel, bias = (
        np.stack(weights)[..., columns]
        for weights in zip(*(cell.get_weights() for cell in cells), strict=True)
    )
    if op == "LSTM":
        bias = np.stack([bias, np.zeros_like(bias)], axis=1)

    steps = graph.add("Transpose", ids)
    codes = graph.add("Gather", graph.input("codes", TensorProto.INT8, ["words", width]), steps)
    scales = graph.add("Gather", graph.input("scales", TensorProto.FLOAT, ["words", 1]), steps)
    states = graph.add(
        op,
        graph.add("Mul", graph.add("Cast", codes, to=TensorProto.FLOAT), scales),
        kernel.swapaxes(1, 2),
        recurrent_kernel.swapaxes(1, 2),
        bias.reshape(len(cells), -1),
        graph.input("lengths", TensorProto.INT32, ["rows"]),
        outputs=1 if layer.return_sequences else 2,
        hidden_size=units,
        direction="bidirectional" if len(cells) == 2 else "forward",
        **({"linear_before_reset": 1} if op == "GRU" else {}),
    )
    order, kept = ([2, 0, 1, 3], [0, 0]) if layer.return_sequences else ([1, 0, 2], [0])
    by_row = graph.add("Transpose", states, perm=order)
    return graph.add("Reshape", by_row, [*kept, len(cells) * units])
