"""The one way in which kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., object])


@cache
def _fingerprint(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"\n@step" in source))


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible."""
    # Numba's cache notices edits to a kernel's own file, but not to the files of its steps.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the user's cache folder is writable.
        return cast(F, numba.njit(**options)(function))


def step(function: F) -> F:
    """For functions that only kernels call. They may not allocate, and so count no references."""
    return cast(F, register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function))
