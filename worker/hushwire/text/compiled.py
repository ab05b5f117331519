"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the user's cache folder is writable.
        return cast(F, numba.njit(**options)(function))


def inlined(function: F) -> F:
    """For the small steps of a kernel, where a call would cost more than the work."""
    return cast(F, numba.njit(inline="always")(function))
