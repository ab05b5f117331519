"""Getting a model ready to serve, before it sees a real comment."""

import logging
from pathlib import Path

import numpy as np

from hushwire.bundle import pointer
from hushwire.bundle.manifest import MANIFEST
from hushwire.errors import HushwireError
from hushwire.policy.rules import Policy
from hushwire.scoring.moderator import Moderator
from hushwire.scoring.settings import ModelSettings
from hushwire.telemetry.logs import describe

log = logging.getLogger(__name__)

# Failing on these tells a broken model from a run of bad comments, which anyone could post.
_CANARIES = ["Thanks, that was a helpful answer.", "You are a stupid idiot and nobody likes you."]


def checked(moderator: Moderator) -> Moderator:
    """Run every step of a verdict once. This also compiles what the first batch would wait for."""
    try:
        moderator.judge(_CANARIES).records(np.arange(len(_CANARIES)))
    except Exception as error:
        raise HushwireError(
            f"the model {moderator.model} fails on ordinary comments, with {describe(error)}."
        ) from None
    return moderator


def load(settings: ModelSettings, bundle: Path | None, policy: Policy) -> Moderator:
    return checked(Moderator(settings.model_copy(update={"bundle": bundle}), policy))


def load_first(settings: ModelSettings, policy: Policy) -> Moderator:
    """A process that starts while the pointer names a bad bundle serves what its peers kept."""
    path = settings.bundle
    try:
        return load(settings, path, policy)
    except HushwireError:
        for earlier in reversed(pointer.history(path)[:-1] if path and path.is_file() else []):
            try:
                return load(settings, earlier, policy)
            except HushwireError as error:
                log.warning("an earlier bundle does not load either", extra={"cause": str(error)})
        raise


def identity(bundle: Path) -> tuple[Path, bytes | None]:
    """Changes when a pointer or a link moves, or when another bundle takes a folder's place."""
    folder = pointer.follow(bundle)
    manifest = folder / MANIFEST
    return folder, manifest.read_bytes() if manifest.is_file() else None
