"""The stems that the study's models know, as a part."""

from collections.abc import Sequence
from pathlib import Path

from hushwire.bundle.parts import Part, Shelf
from hushwire.text.paper import PaperVocabulary


def save(stems: Sequence[str], folder: Path, name: str, text: str) -> Part:
    """`text` names the part that makes the stems."""
    part = Part(kind="paper_vocabulary", files={"stems": f"{name}.txt"}, uses={"text": text})
    (folder / part.files["stems"]).write_text("\n".join(stems), encoding="utf-8")
    return part


def load(part: Part, shelf: Shelf) -> PaperVocabulary:
    stems = shelf.path(part, "stems").read_text(encoding="utf-8").splitlines()
    return PaperVocabulary(shelf.get(part.uses["text"]), stems)
