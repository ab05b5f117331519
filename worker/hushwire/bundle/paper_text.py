"""The paper's preprocessing as a part. It carries its stop words and lemmas."""

import gzip
import json
from pathlib import Path

from hushwire.bundle.parts import Part, Shelf
from hushwire.text.paper import Lexicon, PaperText


def save(lexicon: Lexicon, folder: Path, name: str) -> Part:
    content = {"stop_words": sorted(lexicon.stop_words), "lemmas": lexicon.lemmas}
    part = Part(kind="paper_text", files={"lexicon": f"{name}.json.gz"})
    packed = gzip.compress(json.dumps(content).encode(), compresslevel=4, mtime=0)
    (folder / part.files["lexicon"]).write_bytes(packed)
    return part


def load(part: Part, shelf: Shelf) -> PaperText:
    content = gzip.decompress(shelf.path(part, "lexicon").read_bytes())
    return PaperText(Lexicon.model_validate_json(content))
