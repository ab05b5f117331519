"""Runs the trials that a study still lacks, on every core or on the GPU."""

import sys
import tempfile
from concurrent.futures import BrokenExecutor, Executor, as_completed
from functools import cache
from itertools import groupby
from pathlib import Path

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from hushwire.errors import HushwireError
from hushwire_trainer.members.paper.grid import Model
from hushwire_trainer.study.plan import Study
from hushwire_trainer.study.processes import process_pool
from hushwire_trainer.study.trials import Bench

Task = tuple[int, list[Model]]
"""A fold, and models that one process fits on it because they share their features."""


def cross_validate(study: Study) -> None:
    """Afterwards, every model has a file at `study.trial_path` for every fold."""
    classical, neural = _tasks(study, neural=False), _tasks(study, neural=True)
    total = len(study.models) * len(study.folds)
    done = total - sum(len(models) for _, models in classical + neural)
    if done:
        print(f"Resuming: {done} of {total} fits are done already.", file=sys.stderr)
    if done == total:
        return
    (study.request.out / "folds").mkdir(parents=True, exist_ok=True)
    *columns, _ = Progress.get_default_columns()
    console = Console(stderr=True)
    progress = Progress(*columns, MofNCompleteColumn(), TimeElapsedColumn(), console=console)
    progress.add_task("Fitting", total=total, completed=done)
    with tempfile.TemporaryDirectory(prefix="hushwire-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        joblib.dump(study, scratch / "study")
        try:
            # joblib's count respects CPU affinity and a container's quota.
            with progress, process_pool(joblib.cpu_count(), scratch) as pool:
                gpu = bool(neural) and pool.submit(_has_gpu).result()
                _run(pool, classical if gpu else classical + neural, scratch, progress)
            if gpu:
                with progress, process_pool(1, scratch) as pool:
                    _run(pool, neural, scratch, progress)
        except BrokenExecutor:
            raise HushwireError(
                "a training process died, perhaps for lack of memory. Run the command again to "
                "resume; LOKY_MAX_CPU_COUNT=2 before it limits it to two processes."
            ) from None


def _tasks(study: Study, neural: bool) -> list[Task]:
    tasks = []
    for fold in range(len(study.folds)):
        wanted = [model for model in study.models if model.neural == neural]
        missing = [model for model in wanted if not study.trial_path(model, fold).exists()]
        groups = groupby(missing, lambda model: model.name if neural else model.inputs)
        tasks += [(fold, list(models)) for _, models in groups]
    return tasks


def _run(pool: Executor, tasks: list[Task], scratch: Path, progress: Progress) -> None:
    futures = {pool.submit(_fit, scratch, *task): task for task in tasks}
    [bar] = progress.tasks
    for future in as_completed(futures):
        future.result()
        fold, models = futures[future]
        progress.advance(bar.id, len(models))
        if not progress.console.is_terminal:
            names = ", ".join(model.name for model in models)
            print(f"[{bar.completed}/{bar.total}] fold {fold + 1}: {names}", file=sys.stderr)


# What follows runs in the pool's processes.

_benches: list[Bench] = []


def _has_gpu() -> bool:
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


@cache
def _study(scratch: Path) -> Study:
    # The vectors are mapped, so that all processes share one copy.
    study: Study = joblib.load(scratch / "study", mmap_mode="r")
    return study


def _fit(scratch: Path, fold: int, models: list[Model]) -> None:
    study = _study(scratch)
    if _benches and _benches[0].fold != fold:
        _benches.pop().close()
    if not _benches:
        _benches.append(Bench(study, fold, scratch))
    for model in models:
        _benches[0].run(model).save(study.trial_path(model, fold))
