"""Gathers the rows to learn from and the rows to test on, and keeps the two apart."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hushwire import Moderator
from hushwire.arrays import Floats
from hushwire.bundle.manifest import TrainingSource
from hushwire.errors import HushwireError
from hushwire.files.table import ReadOptions, open_table
from hushwire.settings import Settings
from hushwire.stream.feedback import Decisions, read_feedback
from hushwire.text.markup import visible
from hushwire_export.quality.truth import ceilings, columns, should_flag
from hushwire_trainer.data.corpora import clean_id, corpus_files
from hushwire_trainer.data.examples import Examples, text_key
from hushwire_trainer.evaluation.answers import broadest, read_answered, with_answers

_FEWEST_TEST_ROWS = 30
"""Of each class. With fewer, even a ruined model is within the noise."""
_CORRECTION = 5
"""The weight of an answer that contradicts the bundle. It has to carry a score past a threshold."""


@dataclass(frozen=True)
class Layout:
    """How the user's files are written."""

    options: ReadOptions = field(default_factory=ReadOptions)
    label_column: str | None = None
    """Holds a plain yes or no."""
    id_column: str | None = None


class _Row(NamedTuple):
    id: str
    text: str
    targets: Floats
    answer: float
    source: str


class Rows:
    """A decision on the topic replaces a file's row of the same id, and a deletion removes it.

    `on` has the labels that will flag comments, which a plain yes or no speaks of.
    """

    def __init__(
        self,
        files: Sequence[Path],
        tests: Sequence[Path],
        labels: tuple[str, ...],
        on: Collection[str],
        layout: Layout,
        settings: Settings,
    ) -> None:
        self._labels, self._layout, self._topic = labels, layout, settings.feedback.topic
        self._on = on
        self._decisions = read_feedback(settings) if self._topic else Decisions()
        self.notes: list[str] = []
        self._left_out = Counter[str]()

        tested = list(self._undeleted(tests))
        self.test, self.test_sources = self._examples(tested), [row.source for row in tested]
        self._check_test()
        # Ids join the topic to a file, but never two files, whose ids may be mere row numbers.
        filed = list(self._undeleted(files))
        kept = [row for row in filed if row.id not in self._decisions.latest]
        self._left_out["decided again on the topic"] = len(filed) - len(kept)
        offered = len(kept) + len(decided := self._decided())
        test_ids, test_keys = {r.id for r in tested}, {text_key(r.text) for r in tested}
        kept += [row for row in decided if row.id not in test_ids]
        kept = [row for row in kept if text_key(row.text) not in test_keys]
        self._left_out["also in the test set"] = offered - len(kept)

        if (markup := settings.model.text_format) != "plain":
            kept = [row._replace(text=visible(row.text, markup)) for row in kept]
        self._kept, self.training = kept, self._examples(kept)
        self.ceilings = ceilings(self._stated(kept), labels)
        if not broadest(labels, on) and (count := sum(row.answer > 0.5 for row in kept)):
            self.notes.append(f"{count:,} rows say yes, but no broad label is on to learn that.")
        counts = Counter(row.source for row in kept)
        self.sources = [TrainingSource(name=name, rows=count) for name, count in counts.items()]
        self.notes += [f"Took {count:,} rows from {name}." for name, count in counts.items()]
        self.notes += [f"Left out {n:,} rows: {why}." for why, n in self._left_out.items() if n]

    @property
    def digest(self) -> str:
        rows = zip(self.training.texts, map(str, self.training.targets.tolist()), strict=True)
        return hashlib.sha256(ascii(sorted(rows)).encode()).hexdigest()

    def to_teach(self, base: Moderator) -> Examples:
        """The training rows, with each plain yes or no set against what `base` flags.

        An answer that contradicts it weighs more. A yes adds no label where it flags for another
        one: that explains the yes, and a threat or a call for help must not be learned as more.
        """
        targets, weights = self.training.targets.copy(), self.training.weights.copy()
        answers = np.array([row.answer for row in self._kept])
        rows = np.flatnonzero(~np.isnan(answers))
        crossed = base.judge([self._kept[at].text for at in rows]).crossed
        broad = broadest(self._labels, self._on)
        by_any, by_broad = (
            crossed[:, columns(base.labels, among)].any(axis=1)
            for among in (self._on, [broad] if broad else [])
        )
        yes = answers[rows] > 0.5
        weights[rows[yes != by_any]] = _CORRECTION
        explained = rows[yes & by_any & ~by_broad]
        targets[explained] = self._stated(self._kept)[explained]
        return Examples(self.training.texts, self._labels, targets, weights)

    def deleted_texts(self, paths: Sequence[Path], options: ReadOptions) -> Iterator[str]:
        """The comments of a recipe's corpus whose ids were deleted."""
        for path in corpus_files(paths) if self._decisions.deleted else []:
            with open_table(path, options) as table:
                if (name := self._id_column(table.columns)) is None:
                    continue
                for batch in table:
                    gone = (clean_id(cell) in self._decisions.deleted for cell in batch.cells(name))
                    yield from compress(batch.texts(table.text_column()), gone)

    def _id_column(self, columns: list[str]) -> str | None:
        wanted = (self._layout.id_column or "id").strip().casefold()
        return next((name for name in columns if name.casefold() == wanted), None)

    def _undeleted(self, paths: Sequence[Path]) -> Iterator[_Row]:
        layout = self._layout
        for path in corpus_files(paths):
            name = None
            if self._topic:
                with open_table(path, layout.options) as table:
                    name = self._id_column(table.columns)
                    if layout.id_column:
                        table.column(layout.id_column, flag="--id-column")
                if name is None:
                    self.notes.append(f'{path.name} has no column "id": no deletion reaches it.')
            corpus, answers = read_answered(
                [path], self._labels, layout.label_column, layout.options, [name] if name else []
            )
            ids = map(clean_id, corpus.extra[name]) if name else [""] * len(corpus.texts)
            for at, text, targets, answer in zip(
                ids, corpus.texts, corpus.targets, answers.tolist(), strict=True
            ):
                if at in self._decisions.deleted:
                    self._left_out["deleted"] += 1
                else:
                    yield _Row(at, text, targets, answer, path.name)

    def _decided(self) -> list[_Row]:
        latest, faults = self._decisions.latest, self._decisions.faults
        usable = []
        for decision in latest.values():
            stated, answer = decision.meaning()
            if answer is not None or not stated.keys().isdisjoint(self._labels):
                targets = np.array([stated.get(label, np.nan) for label in self._labels], "f")
                answer, source = np.nan if answer is None else answer, f"topic {self._topic}"
                usable.append(_Row(decision.id, decision.text, targets, answer, source))
        if (faults or latest) and not usable and not self._decisions.deleted:
            cause = faults[0] if faults else f"none names any of: {', '.join(self._labels)}"
            raise HushwireError(f'no record of the topic "{self._topic}" is usable ({cause}).')
        if faults:
            self._left_out[f"not feedback records (first at {faults[0]})"] = len(faults)
        self._left_out["no label of this model"] = len(latest) - len(usable)
        return usable

    def _stated(self, rows: list[_Row]) -> Floats:
        return np.array([row.targets for row in rows], np.float32).reshape(-1, len(self._labels))

    def _examples(self, rows: list[_Row]) -> Examples:
        answers = np.array([row.answer for row in rows], np.float32)
        targets = with_answers(self._stated(rows), answers, self._labels, self._on)
        return Examples([r.text for r in rows], self._labels, targets, np.ones(len(rows), "f"))

    def _check_test(self) -> None:
        """The comparison needs both classes of `flagged`, or of one label."""
        truths = should_flag(self.test.targets, self._labels, self._on), *self.test.targets.T
        counts = [(int((truth > 0.5).sum()), int((truth <= 0.5).sum())) for truth in truths]
        abusive, clean = max(counts, key=min)
        if min(abusive, clean) < _FEWEST_TEST_ROWS:
            raise HushwireError(
                f"the test set has {abusive} abusive and {clean} clean comments. It needs at least "
                f"{_FEWEST_TEST_ROWS} of each to tell a worse model from noise."
            )
