"""The word vectors that all of a bundle's networks share, at one byte a number."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushwire.arrays import Floats, Ids, aligned
from hushwire.errors import HushwireError
from hushwire.parts import Part, PartStore
from hushwire.text.tokens import PADDING

_BLOCK = 1024


@dataclass(frozen=True)
class VectorTable:
    """Word `i` is `codes[i] * scales[i]`. Networks are trained on just these values."""

    codes: NDArray[np.int8]
    scales: Floats

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def width(self) -> int:
        return int(self.codes.shape[1])

    def rows(self, ids: Ids | slice) -> Floats:
        vectors = self.codes[ids].astype(np.float32)
        vectors *= self.scales[ids][..., None]
        return vectors

    def times(self, matrix: Floats) -> Floats:
        """Every vector times `matrix`, in blocks, so that the table is never held as floats."""
        product = aligned(len(self), matrix.shape[1])
        for first in range(0, len(self), _BLOCK):
            words = slice(first, first + _BLOCK)
            np.matmul(self.rows(words), matrix, out=product[words])
        return product

    def dequantised(self) -> Floats:
        return self.rows(slice(None))


def quantise(matrix: Floats) -> VectorTable:
    """Round each row to 255 levels of its own. The row of `PADDING` becomes zero."""
    scales = (np.abs(matrix).max(axis=1) / 127).astype(np.float32)
    if not np.isfinite(scales).all():
        raise HushwireError("the word vectors hold numbers that are not finite.")
    codes = np.rint(matrix / np.where(scales > 0, scales, 1)[:, None]).astype(np.int8)
    codes[PADDING], scales[PADDING] = 0, 0
    return VectorTable(codes, scales)


def save(table: VectorTable, folder: Path, name: str) -> Part:
    files = {"codes": f"{name}.codes.npy", "scales": f"{name}.scales.npy"}
    np.save(folder / files["codes"], table.codes)
    np.save(folder / files["scales"], table.scales)
    return Part(kind="vectors", files=files)


def load(part: Part, store: PartStore) -> VectorTable:
    return VectorTable(np.load(store.path(part, "codes")), np.load(store.path(part, "scales")))
