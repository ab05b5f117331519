"""Downloads the paper's corpora and word vectors."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pooch

from hushwire.errors import HushwireError

_FIGSHARE = "https://ndownloader.figshare.com/files"
_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-english/wiki-news-300d-1M.vec.zip"
_GLOVE = "https://nlp.stanford.edu/data/glove.6B.zip"
_GLOVE_SHA256 = "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb"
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
    "glove": [Download("glove.6B.zip", _GLOVE, _ZIP, _GLOVE_SHA256)],
    "fasttext": [Download("wiki-news-300d-1M.vec.zip", _FASTTEXT, _ZIP)],
}


def fetch(names: Sequence[str], folder: Path, mirror: str | None = None) -> None:
    """Download the named sources, or all. Each file's path is printed once it is whole."""
    for name in names:
        if name == "paragram":
            raise HushwireError(_PARAGRAM)
        if name not in SOURCES:
            raise HushwireError(f"there is no {name!r} to fetch. There are: {', '.join(SOURCES)}.")
    for download in (download for name in names or SOURCES for download in SOURCES[name]):
        path = folder / download.name
        if path.exists():
            print(f"{path} is there already.", file=sys.stderr)
        else:
            url = f"{mirror.rstrip('/')}/{download.name}" if mirror else download.url
            _download(download, url, folder)
        print(path)
    if not names:
        print(_PARAGRAM, file=sys.stderr)


def _download(download: Download, url: str, folder: Path) -> None:
    def transfer(url: str, draft: str, store: pooch.Pooch) -> None:
        Path(draft).unlink()  # Pooch's own draft is readable by its owner alone.
        headers = {"User-Agent": "hushwire"}
        pooch.HTTPDownloader(True, 1 << 18, timeout=60, headers=headers)(url, draft, store)
        with Path(draft).open("rb") as file:
            if file.read(len(download.opening)) != download.opening:
                raise ValueError("the server sent something else, perhaps a web page")

    name = download.name
    store = pooch.Pooch(folder, "", registry={name: download.sha256}, urls={name: url})
    try:
        store.fetch(name, downloader=transfer)
    except (OSError, ValueError) as error:
        cause: BaseException = error
        while cause.__context__:  # The HTTP libraries wrap the plain cause several times.
            cause = cause.__context__
        raise HushwireError(f"cannot download {name} from {url}: {cause}") from None
