"""One model on one fold: fitted as `train` would fit it, timed, and saved for the report."""

import gc
import os
import tempfile
import time
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from hushwire.arrays import Floats, Indices
from hushwire.drafts import draft_of
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.members.job import Job
from hushwire_trainer.members.paper.grid import Model
from hushwire_trainer.members.paper.inputs import TEXT, Inputs
from hushwire_trainer.members.paper.models import fit_on
from hushwire_trainer.study.plan import Study

TIMED_COMMENTS = 4096
TIMED_BATCH = 512


@dataclass(frozen=True)
class Trial:
    calibration_margins: Floats
    test_margins: Floats
    training_seconds: float
    comments_per_second: float
    """NaN in all folds but the first."""
    coverage: float
    """The share of the test rows' words that have a vector; NaN for a classical model."""

    def save(self, path: Path) -> None:
        with draft_of(path) as draft, draft.open("wb") as file:
            np.savez(file, **asdict(self))
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def load(cls, path: Path) -> "Trial":
        with np.load(path) as arrays:
            return cls(**{name: array[()] for name, array in arrays.items()})


class Bench:
    """A fold's rows, and the parts that its models share. Parts see the training rows alone."""

    def __init__(self, study: Study, fold: int, scratch: Path) -> None:
        self.fold, self._study = fold, study
        self._folder = tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)
        rows, request = study.folds[fold], study.request
        self.calibration, self.test = self._batch(rows.calibration), self._batch(rows.test)
        examples = Examples(
            texts=list(self._batch(rows.training).texts),
            labels=(request.label,),
            targets=study.positive[rows.training, None].astype(np.float32),
            weights=np.ones(len(rows.training), np.float32),
        )
        self._job = Job(examples, request.vectors, Path(self._folder.name), request.seed)
        self.inputs = Inputs(self._job, lambda: study.lexicon, lambda name, _: study.vectors[name])

    def close(self) -> None:
        self._folder.cleanup()

    def run(self, model: Model) -> Trial:
        exporter = import_module(f"hushwire_export.{'network' if model.neural else 'estimator'}")
        # Shared inputs come before the clock starts, or the first model would pay for them all.
        if model.neural:
            coverage = self.inputs.coverage(model.inputs, self.test)
        else:
            coverage = np.nan
            self.inputs.matrix(model.inputs)
        started = time.process_time()
        part = fit_on(self.inputs, model, model.name)
        seconds = time.process_time() - started
        member = exporter.original(part, self._job.store)
        calibration, test = (member.margins(rows)[:, 0] for rows in (self.calibration, self.test))
        speed = np.nan
        if self.fold == 0:
            speed = self._speed(exporter.convert(part, self._job.store, self._job.folder))
        return Trial(calibration, test, seconds, speed, coverage)

    def _speed(self, exported: Part) -> float:
        """From raw text to margins, in a worker that has met the training rows' words."""
        store = PartStore(self._job.folder, {**self._job.parts, "member": exported})
        member = store.get("member")
        store.get(TEXT).stems(self.inputs.batch)
        member.margins(Batch(self.calibration.texts[:TIMED_BATCH]))
        texts = self.test.texts[:TIMED_COMMENTS]
        # A worker's collector has no corpus to walk through.
        gc.freeze()
        started = time.process_time()
        for first in range(0, len(texts), TIMED_BATCH):
            member.margins(Batch(texts[first : first + TIMED_BATCH]))
        seconds = time.process_time() - started
        gc.unfreeze()
        return len(texts) / (seconds or np.nan)

    def _batch(self, rows: Indices) -> Batch:
        return Batch([self._study.texts[row] for row in rows.tolist()])
