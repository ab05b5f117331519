"""Lets a training run that was stopped, or whose recipe changed, keep its finished steps."""

import hashlib
import json
from collections.abc import Sequence

from hushwire.bundle.migration import migrate_parts
from hushwire.drafts import draft_of
from hushwire.errors import HushwireError
from hushwire.parts import Part, needed
from hushwire.schema import Schema
from hushwire_export.run import RUN
from hushwire_trainer.members.job import Job

_FOLDER = "checkpoints"


class _Checkpoint(Schema):
    fingerprint: str
    parts: dict[str, Part]


class Checkpoints:
    """A step counts as done if the rows, its settings and the steps before it are the same."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._folder = job.folder / _FOLDER
        if job.folder.exists() and not self._folder.exists() and any(job.folder.iterdir()):
            raise HushwireError(f"{job.folder} holds other files. Give --out a new folder.")
        self._folder.mkdir(parents=True, exist_ok=True)
        (job.folder / RUN).unlink(missing_ok=True)
        examples = job.examples
        self._rows = hashlib.sha256(ascii((job.seed, examples.labels, examples.texts)).encode())
        self._rows.update(examples.targets.tobytes() + examples.weights.tobytes())
        self._fingerprints: dict[str, str] = {}
        self._before: set[str] = set()

    def restore(self, step: str, settings: Sequence[object], after: Sequence[str] = ()) -> bool:
        """Add the step's parts to the job if it is done. If not, do it and then call `save`."""
        digest = self._rows.copy()
        digest.update(ascii([*settings, *(self._fingerprints[name] for name in after)]).encode())
        self._fingerprints[step] = digest.hexdigest()
        path = self._folder / f"{step}.json"
        if path.exists():
            saved = _Checkpoint.model_validate(migrate_parts(json.loads(path.read_bytes())))
            if saved.fingerprint == self._fingerprints[step]:
                self._job.parts.update(saved.parts)
                return True
            path.unlink()
        self._before = set(self._job.parts)
        return False

    def save(self, step: str) -> None:
        parts = self._job.parts
        names = needed([name for name in parts if name not in self._before], parts)
        saved = _Checkpoint(
            fingerprint=self._fingerprints[step], parts={name: parts[name] for name in names}
        )
        with draft_of(self._folder / f"{step}.json") as draft:
            draft.write_text(saved.model_dump_json(), "utf-8")
