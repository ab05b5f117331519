"""What a member is given to learn from, when it is fitted and when it is adapted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hushwire.arrays import Floats
from hushwire.bundle.manifest import VOCABULARY
from hushwire.parts import Part, PartStore
from hushwire.scoring.pipeline import Pipeline
from hushwire.text.batch import Batch, Reader
from hushwire.text.tokens import Tokens
from hushwire_trainer.data.examples import Examples


@dataclass
class Job:
    """One training run. Members write their files into `folder` and describe them as parts."""

    examples: Examples
    vectors: Mapping[str, Path]
    folder: Path
    seed: int
    parts: dict[str, Part] = field(default_factory=dict)
    learned: int = 0
    """How many numbers the first network adds to each word's vector, and learns."""
    store: PartStore = field(init=False)

    def __post_init__(self) -> None:
        self.store = PartStore(self.folder, self.parts)

    def share(self, name: str, build: Callable[[], Part]) -> str:
        """Add a part that several members may use, building it only once. Returns its name."""
        if name not in self.parts:
            self.parts[name] = build()
        return name

    def passages(self) -> Batch:
        """The examples, each of which is one passage."""
        return Batch(self.examples.texts)

    def tokens(self) -> Tokens:
        reader: Reader = self.store.get(VOCABULARY)
        return self.passages().shared(reader.tokens)


@dataclass(frozen=True)
class AdaptationJob:
    """What a member should say of some passages: new ones first, then made-up ones."""

    pipeline: Pipeline
    """Of the bundle that is adapted."""
    passages: Batch
    new_rows: int
    targets: Floats
    weights: Floats
