"""Reads pretrained word vectors as GloVe, fastText and Paragram publish them."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np

from hushwire.arrays import Floats
from hushwire.errors import HushwireError

_CHUNK = 4096


def read_vectors(path: Path, wanted: Container[str] | None = None) -> tuple[list[str], Floats]:
    """The words and their vectors in file order, and only `wanted` words if those are given.

    The file is text, gzipped text, or the largest file of a zip. A repeated word keeps its first
    vector, and a word that is not UTF-8 is passed over.
    """
    words: list[str] = []
    blocks = []
    with _open(path) as lines:
        width, entries = _entries(path, lines)
        kept = _select(entries, wanted)
        while chunk := list(islice(kept, _CHUNK)):
            words += [word for _, word, _ in chunk]
            blocks.append(_parse(path, chunk))
    return words, np.concatenate(blocks) if blocks else np.empty((0, width), np.float32)


@contextmanager
def _open(path: Path) -> Iterator[Iterable[bytes]]:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                # GloVe's zip holds four widths and Paragram's a README: the widest is the largest.
                largest = max(archive.infolist(), key=lambda item: item.file_size, default=None)
                if largest is None:
                    raise HushwireError(f"{path} is an empty zip.")
                with archive.open(largest) as file:
                    yield file
        else:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                yield file
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise HushwireError(f"{path} is damaged: {error}") from error


def _entries(path: Path, lines: Iterable[bytes]) -> tuple[int, Iterator[tuple[int, bytes, bytes]]]:
    """The width, and each line as its number, its word and its unparsed values."""
    filled = ((number, text) for number, line in enumerate(lines, 1) if (text := line.rstrip()))
    number, first = next(filled, (0, b""))
    first = first.removeprefix(codecs.BOM_UTF8)
    fields = first.split(b" ")
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        return int(fields[1]), _split(path, filled, int(fields[1]), promised=int(fields[0]))
    if len(fields) < 2 or not _is_number(fields[-1]):
        raise HushwireError(
            f"{path} holds no word vectors: each line should be a word and its numbers, "
            "separated by spaces."
        )
    return len(fields) - 1, _split(path, chain([(number, first)], filled), len(fields) - 1)


def _split(
    path: Path, lines: Iterable[tuple[int, bytes]], width: int, promised: int | None = None
) -> Iterator[tuple[int, bytes, bytes]]:
    rows = 0
    for number, line in lines:
        found = line.count(b" ")
        if found == width:
            word, _, values = line.partition(b" ")
        else:
            # Some GloVe words hold spaces. One that seems to end in a number is a ragged line.
            word = line.rsplit(b" ", width)[0]
            if found < width or _is_number(word.rpartition(b" ")[2]):
                raise HushwireError(
                    f"{path} is ragged: line {number} has {found} numbers, not {width}."
                )
            values = line[len(word) + 1 :]
        rows += 1
        yield number, word, values
    if promised is not None and rows < promised:
        raise HushwireError(
            f"{path} is cut short: its first line promises {promised:,} words and it has {rows:,}. "
            "If you shortened it on purpose, delete that line."
        )


def _select(
    entries: Iterable[tuple[int, bytes, bytes]], wanted: Container[str] | None
) -> Iterator[tuple[int, str, bytes]]:
    seen = set()
    for number, raw, values in entries:
        try:
            word = raw.decode()
        except UnicodeDecodeError:
            continue
        if (wanted is None or word in wanted) and word not in seen:
            seen.add(word)
            yield number, word, values


def _parse(path: Path, chunk: list[tuple[int, str, bytes]]) -> Floats:
    try:
        block = np.loadtxt([line for *_, line in chunk], np.float32, None, " ", ndmin=2)
        if np.isfinite(block).all():
            return block
    except ValueError:
        pass
    if len(chunk) > 1:
        return np.concatenate([_parse(path, [entry]) for entry in chunk])
    raise HushwireError(f"{path}: line {chunk[0][0]} has a value that is not a finite number.")


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
