"""Files and folders that appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A hidden path to write to. It takes the place of `path` if the block ends without error."""
    with TemporaryDirectory(".partial", ".", path.parent) as folder:
        yield (draft := Path(folder, path.name))
        draft.replace(path)
