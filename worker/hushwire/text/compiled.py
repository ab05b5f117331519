"""The one way in which kernels are compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from hushwire.arrays import Ids, Indices

F = TypeVar("F", bound=Callable[..., object])

_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract"}}
"""No test for division by zero, and a product and a sum may be one instruction."""


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache starts the whole compiler, and SciPy, even to load finished code."""

    def load_overload(self, signature: object, context: object) -> object:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _fingerprint(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"\n@step" in source))


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible."""
    # Numba's cache notices edits to a kernel's own file, but not to the files of its steps.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
    compiled = numba.njit(nogil=True, **_ARITHMETIC)(function)
    # Raised if neither the install nor the user's cache folder is writable.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def step(function: F) -> F:
    """For functions that only kernels call. They may not allocate, and so count no references."""
    return cast(F, register_jitable(_nrt=False, forceinline=True, **_ARITHMETIC)(function))


@step
def largest(sizes: Ids | Indices) -> int:
    """Or 0. A kernel that calls an array's own `max` makes Numba import SciPy to load it."""
    most = 0
    for size in sizes:
        most = max(most, size)
    return most
