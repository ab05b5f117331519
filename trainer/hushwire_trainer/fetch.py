"""Downloads the paper's corpora and word vectors."""

import hashlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from hushwire.errors import HushwireError

_FIGSHARE = "https://ndownloader.figshare.com/files"
_TABLE, _ZIP = b"rev_id", b"PK"
_PARAGRAM = (
    "Paragram is on its authors' Google Drive: download paragram_300_sl999.zip in a browser, "
    "and pass it as it is with --vectors paragram=PATH."
)


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    opening: bytes
    """How the file begins. Hosts may answer a download with a web page and a status of 200."""
    sha256: str | None = None


SOURCES = {
    "attack": [
        Download("attack_annotated_comments.tsv", f"{_FIGSHARE}/7554634", _TABLE),
        Download("attack_annotations.tsv", f"{_FIGSHARE}/7554637", _TABLE),
    ],
    "toxicity": [
        Download("toxicity_annotated_comments.tsv", f"{_FIGSHARE}/7394542", _TABLE),
        Download("toxicity_annotations.tsv", f"{_FIGSHARE}/7394539", _TABLE),
    ],
    "glove": [
        Download(
            "glove.6B.zip",
            "https://nlp.stanford.edu/data/glove.6B.zip",
            _ZIP,
            "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
        )
    ],
    "fasttext": [
        Download(
            "wiki-news-300d-1M.vec.zip",
            "https://dl.fbaipublicfiles.com/fasttext/vectors-english/wiki-news-300d-1M.vec.zip",
            _ZIP,
        )
    ],
}


def fetch(names: Sequence[str], folder: Path, mirror: str | None = None) -> None:
    """Download the named sources, or all. Each file's path is printed once it is whole."""
    for name in names:
        if name == "paragram":
            raise HushwireError(_PARAGRAM)
        if name not in SOURCES:
            raise HushwireError(f"there is no {name!r} to fetch. There are: {', '.join(SOURCES)}.")
    folder.mkdir(parents=True, exist_ok=True)
    for download in (download for name in names or SOURCES for download in SOURCES[name]):
        path = folder / download.name
        if path.exists():
            print(f"{path} is there already.", file=sys.stderr)
        else:
            url = f"{mirror.rstrip('/')}/{download.name}" if mirror else download.url
            _download(download, url, path)
        print(path)
    if not names:
        print(_PARAGRAM, file=sys.stderr)


def _download(download: Download, url: str, path: Path) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        _stream(url, partial, download.name)
        with partial.open("rb") as file:
            if file.read(len(download.opening)) != download.opening:
                raise ValueError("the server sent something else, perhaps a web page")
            file.seek(0)
            if download.sha256 not in (None, hashlib.file_digest(file, "sha256").hexdigest()):
                raise ValueError("its checksum is wrong")
        partial.replace(path)
    except (OSError, HTTPException, ValueError) as error:
        raise HushwireError(f"cannot download {download.name} from {url}: {error}.") from None
    finally:
        partial.unlink(missing_ok=True)


def _stream(url: str, path: Path, title: str) -> None:
    columns = *Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()
    with (
        urlopen(Request(url, headers={"User-Agent": "hushwire"}), timeout=60) as response,
        path.open("wb") as file,
        Progress(*columns, console=Console(stderr=True)) as progress,
    ):
        size = int(response.headers.get("Content-Length", 0)) or None
        bar = progress.add_task(title, total=size)
        while block := response.read(1 << 18):
            progress.advance(bar, file.write(block))
        if size not in (None, file.tell()):
            raise ValueError(f"the connection closed after {file.tell():,} of {size:,} bytes")
        file.flush()
        os.fsync(file.fileno())
