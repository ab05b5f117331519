"""A pointer: a small file that names the current bundle, and before it the ones it replaced.

It is a file and not a link so that it works on any shared volume. Its paths are relative to it,
so the volume may be mounted anywhere.
"""

import os
from pathlib import Path

from hushwire.drafts import draft_of
from hushwire.errors import HushwireError

_HEADER = "# Hushwire bundles. The last is the current one."


def history(pointer: Path) -> list[Path]:
    """Oldest first; empty if the pointer does not exist yet."""
    if not pointer.exists():
        return []
    lines = pointer.read_text("utf-8-sig", "replace").splitlines() if pointer.is_file() else []
    if lines[:1] != [_HEADER]:
        raise HushwireError(f"{pointer} is not a pointer that `hushwire promote` wrote.")
    return [(pointer.parent / line.strip()).resolve() for line in lines[1:] if line.strip()]


def follow(path: Path) -> Path:
    """The bundle's own folder, given that, a link to it or a pointer."""
    if not path.is_file():
        return path.resolve()
    if not (bundles := history(path)):
        raise HushwireError(f"the pointer {path} names no bundle.")
    return bundles[-1]


def write(pointer: Path, bundles: list[Path]) -> None:
    """A reader sees the old list or the new one, never a part of either."""
    pointer.parent.mkdir(parents=True, exist_ok=True)
    home = pointer.parent.resolve()
    names = [Path(os.path.relpath(bundle.resolve(), home)).as_posix() for bundle in bundles]
    with draft_of(pointer) as draft:
        draft.write_text("\n".join([_HEADER, *names, ""]), "utf-8")
