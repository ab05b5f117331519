import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwire.errors import HushwireError
from hushwire.members import network
from hushwire.members.chunks import by_length
from hushwire.members.device import open_session
from hushwire.members.kernels import recurrence
from hushwire.members.kernels.convolution import NEVER, fold, pool
from hushwire.members.vectors import quantise
from hushwire.text.tokens import Tokens
from tests.tiny_networks import (
    TABLE,
    WIDTH,
    WINDOW,
    WORDS,
    TinyStore,
    batch_of,
    exported,
    random_rows,
    tokens_of,
)

ROWS = random_rows([7, 0, 1, 2, WINDOW, 40, 3, 0, 11])
KERNEL = np.random.default_rng(4).normal(size=(3, WIDTH, 5)).astype(np.float32)
NO_MEMORY = "Available memory of 1024 is smaller than requested bytes of 4096"


@pytest.fixture(params=["cnn", "bigru_max", "attention_bilstm"])
def store(request, tmp_path_factory):
    return exported(request.param, tmp_path_factory.getbasetemp())[1]


@pytest.fixture
def on_mock_gpu(store, monkeypatch):
    """Loads by the path that a GPU takes, but into a CPU session that holds only so many rows."""

    def load(rows, failure=NO_MEMORY):
        def open_small(path, device, threads):
            session = open_session(path, "cpu", threads)
            run = session.run

            def limited(outputs, inputs):
                if len(inputs["ids"]) > rows:
                    raise RuntimeError(failure)
                return run(outputs, inputs)

            session.run = limited
            return session

        upload = network.OrtValue.ortvalue_from_numpy
        monkeypatch.setattr(network, "open_session", open_small)
        monkeypatch.setattr(network.OrtValue, "ortvalue_from_numpy", lambda x, _: upload(x))
        return TinyStore(store.folder, store.parts, "cuda").get("net")

    return load


def test_margins_are_the_same_alone_and_in_a_batch_of_many_chunks(store):
    member = store.get("net")
    alone = np.concatenate([member.margins(batch_of([row])) for row in ROWS])
    picks = np.random.default_rng(0).integers(len(ROWS), size=2500)
    together = member.margins(batch_of([ROWS[pick] for pick in picks]))
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, alone[picks], atol=1e-5)


def test_a_network_of_the_study_reads_only_its_first_words(store):
    (row,) = random_rows([WINDOW + 5])
    first, whole = store.get("net").margins(batch_of([row[:WINDOW], row]))
    options = {"first_words": WINDOW}
    truncating = network.load(store.parts["net"].model_copy(update={"options": options}), store)
    np.testing.assert_allclose(truncating.margins(batch_of([row]))[0], first, atol=1e-5)
    assert not np.allclose(whole, first)


@pytest.mark.parametrize("rows", [1, 3, 1000])
def test_gpu_graph_gives_the_same_margins_however_little_fits(store, on_mock_gpu, rows):
    expected = store.get("net").margins(batch_of(ROWS))
    np.testing.assert_allclose(on_mock_gpu(rows).margins(batch_of(ROWS)), expected, atol=1e-5)


def test_no_memory_for_one_comment_is_an_error(on_mock_gpu):
    with pytest.raises(HushwireError, match="no memory to score one comment"):
        on_mock_gpu(0).margins(batch_of(ROWS))


def test_other_failures_are_not_retried(on_mock_gpu):
    with pytest.raises(RuntimeError, match="illegal address"):
        on_mock_gpu(1, "illegal address").margins(batch_of(ROWS))


@given(st.lists(st.integers(0, 100)), st.integers(1, 300))
def test_chunks_hold_every_row_once_within_their_size(lengths, words):
    lengths = np.array(lengths, np.int64)
    chunks = list(by_length(lengths, words))
    assert sorted(row for rows in chunks for row in rows) == list(range(len(lengths)))
    for rows in chunks:
        widths = np.maximum(lengths[rows], 1)
        assert len(rows) == 1 or len(rows) * widths.max() <= words
        assert (widths.max() - widths).sum() <= words // 8


def test_kernel_is_a_max_pooled_convolution():
    tokens = tokens_of(ROWS)
    pooled = pool(tokens.ids, tokens.starts, tokens.lengths, fold(TABLE, KERNEL))
    for row, found in zip(ROWS, pooled, strict=True):
        vectors = TABLE.rows(np.int32([0, *row, 0]))
        sums = [np.einsum("tw,twf->f", vectors[at : at + 3], KERNEL) for at in range(len(row))]
        np.testing.assert_allclose(found, np.max(sums, axis=0) if row else NEVER, 1e-5, 1e-5)


@pytest.mark.parametrize("row", [[WORDS], [1, -1]])
def test_kernel_never_reads_outside_its_table(row):
    tokens = tokens_of([row])
    with pytest.raises(IndexError, match="outside the table"):
        pool(tokens.ids, tokens.starts, tokens.lengths, fold(TABLE, KERNEL))


@pytest.mark.parametrize("row", [[WORDS], [1, -1]])
def test_the_recurrent_kernel_never_reads_outside_its_table(row, tmp_path_factory):
    member = exported("bigru_max", tmp_path_factory.getbasetemp())[1].get("net")
    with pytest.raises(IndexError, match="outside the table"):
        member.margins(batch_of([row]))


def test_serving_imports_neither_tensorflow_nor_onnx():
    code = "import sys, hushwire.members.network; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"keras", "onnx", "tensorflow"} & set(imported)


def test_words_past_the_folded_ones_give_the_same_states(monkeypatch):
    random = np.random.default_rng(0)
    table = quantise(random.normal(size=(30, 11)).astype(np.float32))
    shapes = [(11, 24), (8, 24), (2, 24)] * 2
    weights = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    tokens = Tokens.from_lengths(np.arange(1, 30, dtype=np.int32), np.array([20, 0, 9]))
    expected = recurrence.Recurrence.fold(table, weights).pool(tokens)
    monkeypatch.setattr(recurrence, "FOLDED_WORDS", 5)
    partly = recurrence.Recurrence.fold(table, weights)
    assert len(partly.gates) == 5
    np.testing.assert_allclose(partly.pool(tokens), expected, atol=1e-4)
