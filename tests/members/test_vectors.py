import numpy as np
import pytest

from hushwire.errors import HushwireError
from hushwire.members import vectors
from hushwire.parts import PartStore


def test_each_row_is_rounded_on_its_own_scale():
    sizes = np.float32([1, 1e-3, 1, 1e3])[:, None]
    matrix = np.random.default_rng(0).uniform(-1, 1, (4, 50)).astype(np.float32) * sizes
    error = np.abs(vectors.quantise(matrix).dequantised() - matrix)
    assert (error <= sizes / 254)[1:].all()


def test_padding_and_zero_rows_are_zero():
    table = vectors.quantise(np.float32([[3, 4], [0, 0], [1, -1]]))
    np.testing.assert_allclose(table.dequantised(), [[0, 0], [0, 0], [1, -1]], rtol=1e-6)


def test_table_survives_saving(tmp_path):
    table = vectors.quantise(np.float32([[0, 0], [0.5, -2], [7, 1]]))
    loaded = PartStore(tmp_path, {"v": vectors.save(table, tmp_path, "v")}).get("v")
    assert loaded.codes.dtype == np.int8
    np.testing.assert_array_equal(loaded.rows(np.int32([[2, 1]]))[0], table.dequantised()[[2, 1]])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_numbers_that_are_not_finite_are_refused(bad):
    with pytest.raises(HushwireError, match="not finite"):
        vectors.quantise(np.float32([[0, 0], [1, bad]]))
