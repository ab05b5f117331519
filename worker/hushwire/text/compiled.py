"""The one way in which kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., object])
A = TypeVar("A")

_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract"}}
"""No test for division by zero, and a product and a sum may be one instruction."""


@cache
def _fingerprint(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"\n@step" in source))


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible."""
    # Numba's cache notices edits to a kernel's own file, but not to the files of its steps.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
    try:
        return cast(F, numba.njit(nogil=True, cache=True, **_ARITHMETIC)(function))
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return cast(F, numba.njit(nogil=True, **_ARITHMETIC)(function))


def step(function: F) -> F:
    """For functions that only kernels in the same folder call. They are inlined."""
    return cast(F, register_jitable(forceinline=True, **_ARITHMETIC)(function))


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_: object, address: object) -> tuple[object, Callable[..., object]]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return numba.types.voidptr(address), emit


@step
def borrowed(array: A) -> A:
    """A view of a contiguous array that counts no references, which in a hot loop is costly.

    It does not keep the array alive. Borrow only an argument, and let no view outlive the call.
    """
    given: Any = array
    return numba.carray(_pointer(given.ctypes.data), given.shape, given.dtype)  # type: ignore[no-any-return]
