"""Processes of one thread each, which end as soon as the study does, however it ends."""

import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS",
)  # fmt: skip


@contextmanager
def process_pool(size: int, scratch: Path) -> Iterator[ProcessPoolExecutor]:
    """If this process is killed, the pool's processes remove `scratch` and exit."""
    context = multiprocessing.get_context("spawn")
    lifeline, holder = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(size, context, _start, (lifeline, scratch))
    try:
        yield pool
    except BaseException:
        holder.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start(lifeline: Connection, scratch: Path) -> None:
    # This module imports none of the libraries that read these, so they are in time.
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # oneDNN is slower on networks this small, and prints a banner.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_watch, args=(lifeline, scratch), daemon=True).start()


def _watch(lifeline: Connection, scratch: Path) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
