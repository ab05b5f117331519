"""What every kind of member and reader must do. A new kind fails here until a bundle has one."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwire.bundle.bundle import Bundle
from hushwire.parts import KINDS, MEMBER_KINDS
from hushwire.text.batch import Batch
from hushwire.text.tokens import PADDING

BUNDLES = [Bundle(), Bundle(Path(__file__).parents[1] / "bundle" / "format_2")]
MEMBERS = [(bundle, name) for bundle in BUNDLES for name in bundle.manifest.members]
READERS = [(bundle, name) for bundle in BUNDLES for name in bundle.manifest.readers]
WORDS = ["you", "the", "page", "mice", "STUPID", "UGLY", "1d10t", "f***", "好", "🖕", "!", "\ud83d"]
TEXTS = st.lists(
    st.lists(st.sampled_from(WORDS), max_size=128).map(" ".join) | st.text(max_size=30), max_size=6
)


def each(parts):
    return pytest.mark.parametrize(("bundle", "name"), parts, ids=[name for _, name in parts])


def test_every_kind_of_part_is_under_contract():
    assert {bundle.manifest.parts[name].kind for bundle, name in MEMBERS} == set(MEMBER_KINDS)
    assert {part.kind for b in BUNDLES for part in b.manifest.parts.values()} == set(KINDS)


@each(MEMBERS)
@given(TEXTS)
def test_a_member_gives_finite_margins_that_the_rest_of_the_batch_does_not_change(
    bundle, name, texts
):
    member = bundle.store.get(name)
    margins = member.margins(Batch(texts))
    assert margins.shape == (len(texts), len(bundle.manifest.labels))
    assert margins.dtype == np.float32 and np.isfinite(margins).all()
    for text, row in zip(texts, margins, strict=True):
        np.testing.assert_allclose(member.margins(Batch([text]))[0], row, atol=1e-4)


@each(MEMBERS)
def test_threads_may_share_a_member(bundle, name):
    member = bundle.store.get(name)
    batches = [[" ".join(WORDS[first:]), "page " * first] * 20 for first in range(8)]
    expected = [member.margins(Batch(texts)) for texts in batches]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(member.margins, map(Batch, batches)))
    np.testing.assert_array_equal(found, expected)


@each(READERS)
@given(TEXTS)
def test_a_reader_reads_each_text_by_itself_and_gives_no_padding(bundle, name, texts):
    reader = bundle.store.get(name)
    tokens = reader.tokens(Batch(texts))
    assert len(tokens) == len(texts) and tokens.ids.dtype == np.int32
    for row, text in enumerate(texts):
        assert tokens.row(row).tolist() == reader.tokens(Batch([text])).row(0).tolist()
        assert PADDING not in tokens.row(row)
