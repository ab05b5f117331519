"""Starting quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Modules and models live as long as the process: the collector need never walk them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
