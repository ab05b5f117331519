"""The one way from text to scores: read, cut into passages, cascade, take the worst."""

from collections.abc import Callable, Sequence

import numpy as np

from hushwire.arrays import Bytes, Floats, Indices
from hushwire.bundle.ensemble import Ensemble
from hushwire.bundle.manifest import BLAME, Declaration
from hushwire.errors import HushwireError
from hushwire.members.calibration import Calibrator
from hushwire.members.member import Member
from hushwire.parts import PartStore
from hushwire.scoring.cascade import Cascade, WorkDone
from hushwire.text.batch import Batch
from hushwire.text.passages import Passages, cut
from hushwire.text.vocabulary import Reading, Vocabulary
from hushwire.text.words.odd_words import IDS, PLACES

_BATCH = 2048


def batches(count: int) -> list[slice]:
    """Comments go through the pipeline some thousands at a time, which bounds its memory."""
    return [slice(first, first + _BATCH) for first in range(0, count, _BATCH)]


class Pipeline:
    """What a bundle declares, ready to run. Serving, export and retraining all score with it."""

    def __init__(self, declared: Declaration, store: PartStore) -> None:
        self.declared, self.store = declared, store
        self.reader: Vocabulary = store.get(declared.readers[0])
        self.blame: Bytes = store.get(BLAME)
        toned = declared.passages.in_context
        self.in_context = [at for at, label in enumerate(declared.labels) if label in toned]

    def scorer(self, name: str) -> Callable[[Batch], Floats]:
        """A member with its calibration. It gives the probabilities of passages."""
        if name not in (members := self.declared.members):
            raise HushwireError(f'the bundle has no member "{name}". It has: {", ".join(members)}.')
        member: Member = self.store.get(name)
        calibrate = Calibrator(members[name])
        return lambda passages: calibrate(member.margins(passages))

    def cascade(self, ensemble: Ensemble) -> Cascade:
        """Load the ensemble's members."""
        scorers = {name: self.scorer(name) for name in ensemble.member_names}
        return Cascade(ensemble, self.declared.labels, scorers)

    def read(self, texts: Sequence[str], with_places: bool = False) -> Reading:
        # Sentences are found from the places of the words, and so is the text for another reader.
        declared = self.declared
        places = with_places or declared.passages.short_sentence or len(declared.readers) > 1
        return self.reader.read(texts, PLACES if places else IDS)

    def cut(self, reading: Reading) -> Passages:
        return cut(reading, self.declared.passages, self.blame)

    def run(
        self, reading: Reading, cascade: Cascade, work: WorkDone, rules: Indices | None = None
    ) -> Floats:
        """A row per comment and a column per label. `rules` goes with a widened cascade."""
        passages = self.cut(reading)
        rules = None if rules is None else rules[passages.owners]
        scores = cascade.scores(passages.batch, rules, work)
        return passages.worst(scores, self.in_context, self.declared.passages.certainty)

    def score(self, texts: Sequence[str], cascade: Cascade) -> Floats:
        matrix = np.empty((len(texts), len(self.declared.labels)), np.float32, order="F")
        for rows in batches(len(texts)):
            matrix[rows] = self.run(self.read(texts[rows]), cascade, cascade.new_work())
        return matrix
