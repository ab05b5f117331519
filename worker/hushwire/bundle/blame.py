"""The `blame` part: for each word, out of 255, how likely it is to be the abuse in a comment."""

from pathlib import Path

import numpy as np

from hushwire.arrays import Bytes, Floats
from hushwire.bundle.parts import Part, Shelf


def save(probabilities: Floats, folder: Path, name: str) -> Part:
    np.save(folder / f"{name}.npy", np.rint(probabilities * 255).astype(np.uint8))
    return Part(kind="blame", files={"table": f"{name}.npy"})


def load(part: Part, shelf: Shelf) -> Bytes:
    table: Bytes = np.load(shelf.path(part, "table"))
    return table
