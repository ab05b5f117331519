"""Files and folders that appear whole or not at all, and leave nothing behind."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from hushwire.errors import HushwireError

_PREFIX, _SUFFIX = ".hushwire-", ".partial"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEARLY_FULL = 1 << 20


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Name the file when the disk fills, which the operating system's error does not."""
    try:
        yield
    except OSError as error:
        # NumPy and shutil report a short write with no error number.
        folders = (folder for folder in Path(path).absolute().parents if folder.exists())
        full = error.errno is None and shutil.disk_usage(next(folders)).free < _NEARLY_FULL
        if not (full or error.errno in _NO_ROOM):
            raise
        cause = "No space left on device" if full else error.strerror
        raise HushwireError(f"cannot write {path}: {cause}.") from None


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder for the length of the block. Those of killed processes are removed first.

    Each is locked while it is in use, and the lock ends with its process.
    """
    remove_abandoned(folder)
    with TemporaryDirectory(_SUFFIX, _PREFIX, folder, True) as name, FileLock(Path(name, "lock")):
        (scratch := Path(name, "work")).mkdir()
        yield scratch


def remove_abandoned(folder: Path) -> None:
    # One that has no work in it yet may be about to be locked.
    for work in list(folder.glob(f"{_PREFIX}*{_SUFFIX}/work")):
        with suppress(OSError):  # It is in use, or another user's.
            with FileLock(work.with_name("lock"), blocking=False):
                shutil.rmtree(work)
            shutil.rmtree(work.parent)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A hidden path to write to. It takes the place of `path` if the block ends without error."""
    with writing(path), scratch_in(path.parent) as scratch:
        yield (draft := scratch / path.name)
        draft.replace(path)
