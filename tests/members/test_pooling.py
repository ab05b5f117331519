import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hushwire.members.kernels.pooling import pool
from hushwire.text.tokens import Tokens

TABLE = np.random.default_rng(0).normal(size=(20, 8)).astype(np.float32)
ROWS = st.lists(st.lists(st.integers(1, 19), max_size=30), max_size=5)


def tokens_of(rows):
    ids = np.array([word for row in rows for word in row], np.int32)
    return Tokens.from_lengths(ids, np.array([len(row) for row in rows], np.int64))


def oracle(words):
    heats = [np.zeros(8)]
    for word in words:
        heats.append(np.maximum(heats[-1] * 0.8, 0) + TABLE[word])
    whole = TABLE[list(set(words))].sum(axis=0) / np.sqrt(len(set(words)) + 3)
    return whole, np.max(heats, axis=0)


@given(ROWS)
def test_the_kernel_agrees_with_plain_python(rows):
    tokens = tokens_of(rows)
    found = pool(tokens.ids, tokens.starts, tokens.lengths, TABLE)
    for at, words in enumerate(rows):
        for figure, expected in zip(found, oracle(words), strict=True):
            np.testing.assert_allclose(figure[..., at], expected, atol=1e-4)
