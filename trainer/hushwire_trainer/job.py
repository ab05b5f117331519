"""What a model is given when `hushwire train` fits it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hushwire.arrays import Floats
from hushwire.bundle.parts import Part, Shelf


@dataclass(frozen=True)
class Examples:
    """Labelled comments. `targets` has a column per label, from 0 to 1, with NaN for unknown."""

    texts: list[str]
    labels: tuple[str, ...]
    targets: Floats
    weights: Floats


@dataclass
class Job:
    """One training run. Members write their files into `folder` and describe them as parts."""

    examples: Examples
    vectors: Mapping[str, Path]
    folder: Path
    seed: int
    parts: dict[str, Part] = field(default_factory=dict)
    shelf: Shelf = field(init=False)

    def __post_init__(self) -> None:
        self.shelf = Shelf(self.folder, self.parts)

    def share(self, name: str, build: Callable[[], Part]) -> str:
        """Add a part that several members may use, building it only once. Returns its name."""
        if name not in self.parts:
            self.parts[name] = build()
        return name
