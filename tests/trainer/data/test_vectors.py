import gzip
import zipfile

import pytest

from hushwire.errors import HushwireError
from hushwire_trainer.data.vectors import read_vectors

GLOVE = b"the 1 2 3\n. . . 4 5 6\ncaf\xc3\xa9 7 8 -9e0\n"
EXPECTED = ["the", ". . .", "café"], [[1, 2, 3], [4, 5, 6], [7, 8, -9]]


def read(folder, content, name="vectors.txt", **options):
    (folder / name).write_bytes(content)
    words, matrix = read_vectors(folder / name, **options)
    return words, matrix.tolist()


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        b"3 3\n" + GLOVE.replace(b"\n", b" \n"),
        GLOVE + b"\xff\xfe 0 0 0\nthe 0 0 0\n",
        b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    ],
    ids=["glove", "fasttext", "paragram", "windows"],
)
def test_each_layout_gives_the_same_vectors(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


def test_gzip_and_the_largest_file_of_a_zip_are_read(tmp_path):
    assert read(tmp_path, gzip.compress(GLOVE), "vectors.txt.gz") == EXPECTED
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("narrow.txt", "the 1\n")
        archive.writestr("folder/wide.txt", GLOVE)
    assert read_vectors(tmp_path / "all.zip")[0] == EXPECTED[0]


def test_only_what_is_asked_for_is_kept(tmp_path):
    assert read(tmp_path, GLOVE, wanted={"café", "absent"}) == (["café"], [[7, 8, -9]])
    assert read(tmp_path, GLOVE, wanted=set()) == ([], [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GLOVE + b"unwanted 1 2\n", "ragged: line 4 has 2 numbers, not 3"),
        (GLOVE + b"unwanted 1 2 3 4\n", "ragged: line 4 has 4 numbers, not 3"),
        (GLOVE + b"cat 1 nan 3\n", "line 4 has a value that is not a finite number"),
        (GLOVE + b"cat 1 two 3\n", "line 4 has a value that is not a finite number"),
        (b"9 3\n" + GLOVE, "promises 9 words and it has 3"),
        (b"text,toxic\nhello there,0\n", "holds no word vectors"),
        (b"", "holds no word vectors"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, content, cause):
    with pytest.raises(HushwireError, match=rf"vectors\.txt.*{cause}"):
        read(tmp_path, content, wanted={"the", "cat"})


def test_a_cut_zip_is_called_damaged(tmp_path):
    with pytest.raises(HushwireError, match=r"glove\.zip is damaged"):
        read(tmp_path, b"PK\x03\x04", "glove.zip")
