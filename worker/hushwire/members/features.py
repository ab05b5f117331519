"""Counts or TF-IDF of n-grams: the sparse matrix that classical members share."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy import sparse

from hushwire.arrays import Floats, Indices
from hushwire.members.kernels.ngrams import count_keys, index_keys, ngram_keys
from hushwire.parts import Part, PartStore
from hushwire.schema import Schema
from hushwire.text.batch import Batch, Reader
from hushwire.text.tokens import Tokens

_CHUNK_ROWS = 4096


class Grams(Schema):
    """The sizes of n-gram that are counted."""

    shortest: int = Field(ge=1, le=3)
    longest: int = Field(ge=1, le=3)

    def keys(self, tokens: Tokens) -> Iterator[tuple[Indices, Indices]]:
        """`ngram_keys` of a few thousand rows at a time, as keys take far more room than counts."""
        for first in range(0, max(len(tokens), 1), _CHUNK_ROWS):
            rows = slice(first, first + _CHUNK_ROWS)
            starts, lengths = tokens.starts[rows], tokens.lengths[rows]
            yield ngram_keys(tokens.ids, starts, lengths, self.shortest, self.longest)


class Features:
    """A column for each of `keys`. With `idf`, a count c weighs 1 + ln c and rows have length 1."""

    def __init__(
        self, reader: Reader, grams: Grams, keys: Indices, idf: Floats | None = None
    ) -> None:
        self._reader, self._grams, self._keys, self._idf = reader, grams, keys, idf
        self._slots = index_keys(keys)

    def matrix(self, batch: Batch) -> sparse.csr_matrix:
        """It stores no zeros: XGBoost would tell one from an absent entry."""
        chunks = self._grams.keys(batch.shared(self._reader.tokens))
        blocks = [self._block(keys, bounds) for keys, bounds in chunks]
        return blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, "csr")

    def _block(self, keys: Indices, bounds: Indices) -> sparse.csr_matrix:
        values, columns, ends = count_keys(keys, bounds, self._slots, self._keys)
        if self._idf is not None:
            values = (1 + np.log(values)) * self._idf[columns]
            sizes = np.diff(ends)
            squares = np.add.reduceat(values**2, ends[:-1][sizes > 0], dtype=np.float64)
            values /= np.repeat(np.sqrt(squares).astype(np.float32), sizes[sizes > 0])
        # The libraries refuse a matrix without columns, which a tiny corpus could give.
        shape = len(ends) - 1, max(len(self._keys), 1)
        return sparse.csr_matrix((values, columns, ends), shape)


def save(
    keys: Indices, idf: Floats | None, folder: Path, name: str, *, reader: str, grams: Grams
) -> Part:
    arrays: dict[str, np.ndarray] = {"keys": keys} if idf is None else {"keys": keys, "idf": idf}
    files = {role: f"{name}.{role}.npy" for role in arrays}
    for role, array in arrays.items():
        np.save(folder / files[role], array)
    uses = {"reader": reader}
    return Part(kind="features", files=files, uses=uses, options=grams.model_dump())


def load(part: Part, store: PartStore) -> Features:
    return Features(
        store.get(part.uses["reader"]),
        Grams.model_validate(part.options),
        np.load(store.path(part, "keys")),
        np.load(store.path(part, "idf")) if "idf" in part.files else None,
    )
