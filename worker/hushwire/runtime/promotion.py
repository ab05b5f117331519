"""Moving a pointer forwards and back, only ever to a bundle that loads."""

import shutil
from pathlib import Path

from hushwire.bundle import pointer as pointers
from hushwire.bundle.bundle import SHIPPED, Bundle, read_manifest
from hushwire.drafts import draft_of
from hushwire.errors import HushwireError
from hushwire.runtime.loading import load
from hushwire.scoring.probes import checked_pipeline
from hushwire.settings import Settings


def promote(bundle: Path, pointer: Path, settings: Settings | None = None) -> str:
    """Make a bundle the current one, and return its name. `settings` must be able to serve it."""
    folder = pointers.follow(bundle)
    model = _check(folder, settings)
    if (history := pointers.history(pointer))[-1:] != [folder]:
        pointers.write(pointer, [*history, folder])
    return model


def rollback(pointer: Path, settings: Settings | None = None) -> str:
    """Go back to the bundle before the current one, and return its name."""
    if not pointer.exists():
        raise HushwireError(f"there is no pointer {pointer}.")
    if not (earlier := pointers.history(pointer)[:-1]):
        raise HushwireError(f"{pointer} names no earlier bundle to go back to.")
    try:
        model = _check(earlier[-1], settings)
    except HushwireError as error:
        raise HushwireError(f"cannot go back: {error} Promote another bundle instead.") from None
    pointers.write(pointer, earlier)
    return model


def initialise(pointer: Path, bundle: Path | None, settings: Settings | None = None) -> str | None:
    """Start a pointer, by default at the shipped model. None if it was started before."""
    if pointers.history(pointer):
        return None
    return promote(bundle or _copy_shipped(pointer.parent), pointer, settings)


def _copy_shipped(home: Path) -> Path:
    """The original goes away with the next upgrade, and other machines may not see it."""
    manifest = read_manifest(SHIPPED)
    copy = home / f"{manifest.name}-{manifest.version}"
    home.mkdir(parents=True, exist_ok=True)
    try:
        with draft_of(copy) as draft:
            shutil.copytree(SHIPPED, draft)
    except OSError:
        if not copy.is_dir():  # Otherwise another replica got there first.
            raise
    return copy


def _check(folder: Path, settings: Settings | None) -> str:
    """Every member is tried, as workers may use any preset."""
    bundle = Bundle(folder)
    checked_pipeline(bundle, bundle.manifest.members, bundle.manifest.presets)
    settings = settings or Settings.model_construct()
    # Whoever promotes need not have the workers' GPU.
    return load(settings.model.model_copy(update={"device": "cpu"}), folder, settings.policy).model
