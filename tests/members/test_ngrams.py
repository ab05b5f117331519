from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hushwire.members.kernels.ngrams import ID_BITS, count_keys, index_keys, ngram_keys

ROWS = st.lists(st.lists(st.sampled_from([1, 2, 3, 2**ID_BITS - 1]), max_size=12), max_size=6)


def plain_keys(row, sizes):
    grams = [row[at : at + size] for size in sizes for at in range(len(row) - size + 1)]
    return [sum(id << ID_BITS * place for place, id in enumerate(gram[::-1])) for gram in grams]


@given(ROWS, st.sampled_from([(1,), (2, 3), (1, 2, 3)]))
def test_counts_are_those_of_plain_python(rows, sizes):
    ids = np.array([id for row in rows for id in row], np.int32)
    lengths = np.array([len(row) for row in rows], np.int64)
    keys, bounds = ngram_keys(ids, np.cumsum(lengths) - lengths, lengths, sizes[0], sizes[-1])
    known = np.unique(keys)[::2].copy()
    counts, columns, ends = count_keys(keys, bounds, index_keys(known), known)
    for row, start, end in zip(rows, ends[:-1], ends[1:], strict=True):
        expected = Counter(key for key in plain_keys(row, sizes) if key in known)
        found = zip(known[columns[start:end]].tolist(), counts[start:end].tolist(), strict=True)
        assert sorted(found) == sorted(expected.items())
