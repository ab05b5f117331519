import numpy as np
import onnx
import pytest

from hushwire_export.network import original
from hushwire_trainer.members.keras.architectures import ENCODERS
from hushwire_trainer.members.keras.files import load_network
from tests.tiny_networks import TABLE, WINDOW, batch_of, exported, margins, random_rows, tokens_of

ROWS = random_rows([3, 0, 1, 2, WINDOW, 9, WINDOW + 1, 5 * WINDOW])
GPU_NODES = {
    "Add", "Cast", "Concat", "Conv", "Div", "GRU", "Gather", "Identity", "LSTM", "MatMul", "Max",
    "Mul", "ReduceMax", "ReduceSum", "Relu", "Reshape", "Slice", "Softmax", "Split", "Squeeze",
    "Sub", "Transpose", "Unsqueeze",
}  # fmt: skip


@pytest.mark.parametrize("encoder", ENCODERS)
def test_served_network_agrees_with_keras(encoder, tmp_path_factory):
    run, bundle = exported(encoder, tmp_path_factory.getbasetemp())
    expected = original(run.parts["net"], run).margins(batch_of(ROWS))
    assert expected.std(axis=0).min() > 0.01
    np.testing.assert_allclose(bundle.get("net").margins(batch_of(ROWS)), expected, atol=1e-4)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_graph_is_fused_and_has_no_loops_or_shape_arithmetic(encoder, tmp_path_factory):
    _, bundle = exported(encoder, tmp_path_factory.getbasetemp())
    graph = onnx.load(bundle.path(bundle.parts["net"], "onnx")).graph
    nodes = {node.op_type for node in graph.node}
    assert nodes <= GPU_NODES
    assert nodes & {"GRU", "LSTM"} == {op for op in ("GRU", "LSTM") if op.lower() in encoder}
    assert all(len(TABLE) not in constant.dims[:1] for constant in graph.initializer)


@pytest.mark.parametrize("encoder", ["cnn", "bigru_max"])
def test_bundle_alone_gives_back_the_keras_model(encoder, tmp_path_factory):
    run, bundle = exported(encoder, tmp_path_factory.getbasetemp())
    (saved, settings), (rebuilt, same) = (load_network(s.parts["net"], s) for s in (run, bundle))
    assert same == settings
    assert not list(bundle.folder.glob("*.keras"))
    tokens = tokens_of(ROWS)
    np.testing.assert_array_equal(margins(rebuilt, tokens, TABLE), margins(saved, tokens, TABLE))
