import numpy as np
import pytest

from hushwire.text.packing import pack

# MessagePack spells sizes differently on either side of each of these.
SIZES = [0, 1, 31, 32, 255, 256, 65_535, 65_536]


def unpacked(texts):
    buffer, starts, sizes = pack(texts)
    pieces = (buffer[start : start + size] for start, size in zip(starts, sizes, strict=True))
    return [piece.tobytes().decode("utf-8", "surrogatepass") for piece in pieces]


@pytest.mark.parametrize("odd_one", ["é😀", "lone \ud83d", np.str_("from an array")])
def test_comments_of_every_size_come_back(odd_one):
    texts = [odd_one, *("x" * size for size in SIZES)]
    assert unpacked(texts) == texts


@pytest.mark.parametrize("count", [0, 15, 16, 65_535, 65_536])
def test_any_number_of_comments_comes_back(count):
    texts = [str(number) for number in range(count)]
    assert unpacked(texts) == texts
