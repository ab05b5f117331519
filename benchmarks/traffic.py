"""The comments that benchmarks score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hushwire.arrays import Bools
from hushwire.files.table import open_table


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    toxic: Bools


def read_texts(path: Path) -> list[str]:
    with open_table(path) as table:
        column = table.text_column()
        return [text for batch in table for text in batch.texts(column)]


def read_labelled(path: Path, label: str = "toxic") -> Labelled:
    texts: list[str] = []
    cells: list[str] = []
    with open_table(path) as table:
        text_column, label_column = table.text_column(), table.column(label)
        for batch in table:
            texts += batch.texts(text_column)
            cells += batch.cells(label_column)
    return Labelled(texts, np.array(cells, float) > 0.5)


def natural_traffic(test: Labelled, toxic_share: float = 0.1, seed: int = 0) -> list[str]:
    """A balanced test set with its toxic rows thinned to a real site's share, shuffled."""
    random = np.random.default_rng(seed)
    clean, toxic = np.flatnonzero(~test.toxic), np.flatnonzero(test.toxic)
    kept = random.permutation(toxic)[: round(len(clean) * toxic_share / (1 - toxic_share))]
    return [test.texts[row] for row in random.permutation(np.concatenate([clean, kept]))]
