"""The one object behind every way in: Python, files, HTTP and Kafka."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from os import PathLike
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from hushwire.arrays import Bools, Floats, Indices
from hushwire.bundle.bundle import Bundle
from hushwire.bundle.manifest import BLAME, VOCABULARY, Manifest
from hushwire.bundle.parts import Device
from hushwire.errors import HushwireError, explain
from hushwire.scoring.cascade import Cascade, Work
from hushwire.scoring.ensemble import Ensemble
from hushwire.scoring.passages import worst_passage
from hushwire.scoring.policy import Policy
from hushwire.scoring.readability import Readability
from hushwire.scoring.rulebook import Matches, Rulebook
from hushwire.scoring.settings import ModelSettings, TextFormat
from hushwire.scoring.spans import Span, blamed_spans, merge
from hushwire.scoring.verdicts import REMOVE, REVIEW, Explanation, Scores, Verdict, Verdicts
from hushwire.text.batch import Batch
from hushwire.text.markup import blank, visible, without_quotations

_BATCH = 8192
_WARM_UP = ("So that no long comment has to wait for a kernel to compile. " * 10,)


class Moderator:
    """Scores comments and applies a policy. It never changes, so threads may share it."""

    def __init__(self, settings: ModelSettings, policy: Policy) -> None:
        bundle = Bundle(settings.bundle, settings.device, settings.threads)
        self.folder, self.manifest = bundle.folder, bundle.manifest
        self.labels = self.manifest.labels
        self.model = f"{self.manifest.name}@{self.manifest.version}"
        self.device = bundle.shelf.device
        self.preset, ensemble = _choose_ensemble(self.manifest, settings)
        scorers = {name: bundle.scorer(name) for name in ensemble.member_names}
        self._cascade = Cascade(ensemble, self.labels, scorers)
        parts = [self.manifest.parts[name] for name in scorers]
        self._by_window = all(part.uses.get("pipeline") == VOCABULARY for part in parts)
        self._markup = None if settings.text_format == "plain" else settings.text_format
        self._vocabulary = bundle.vocabulary
        self._blame = bundle.shelf.get(BLAME)
        self._readability = Readability(self._vocabulary)
        self._adopt(policy)
        self.judge(_WARM_UP)

    @classmethod
    def load(
        cls,
        bundle: str | PathLike[str] | None = None,
        *,
        preset: str | None = None,
        ensemble: Ensemble | Mapping[str, Any] | None = None,
        device: Device = "auto",
        threads: int = 1,
        text_format: TextFormat = "plain",
        policy: Policy | Mapping[str, Any] | None = None,
    ) -> Self:
        """Open a bundle, by default the shipped one, and check it against its probe texts."""
        fields: dict[str, Any] = {"bundle": bundle, "preset": preset, "ensemble": ensemble}
        fields |= {"device": device, "threads": threads, "text_format": text_format}
        try:
            return cls(ModelSettings.model_validate(fields), Policy.model_validate(policy or {}))
        except ValidationError as error:
            raise HushwireError(explain(error)) from None

    @classmethod
    def from_settings(cls, settings: ModelSettings, policy: Policy) -> Self:
        return cls(settings, policy)

    def with_policy(self, policy: Policy) -> Self:
        """The same loaded model under other rules."""
        other = copy.copy(self)
        other._adopt(policy)
        return other

    def _adopt(self, policy: Policy) -> None:
        self.policy = policy
        self._rulebook = Rulebook(policy, self.labels, self.manifest.thresholds, self._vocabulary)

    def score(self, texts: Iterable[str]) -> Scores:
        comments = _as_list(texts)
        seen = self._seen(comments, self._rulebook.rules_for(None, len(comments)))
        work = self._cascade.new_work()
        matrix = self._empty_scores(len(seen))
        for first in range(0, len(seen), _BATCH):
            rows = slice(first, first + _BATCH)
            matrix[rows] = self._score(Batch(seen[rows]), work)
        index = getattr(texts, "index", None)
        return Scores(self.labels, matrix, None if callable(index) else index)

    def check(self, text: str, community: str | None = None) -> Verdict:
        return self.check_all([text], [community])[0]

    def check_all(
        self, texts: Iterable[str], communities: Sequence[str | None] | None = None
    ) -> list[Verdict]:
        verdicts = self.judge(texts, communities)
        return verdicts.select(np.arange(len(verdicts)))

    def judge(
        self, texts: Iterable[str], communities: Sequence[str | None] | None = None
    ) -> Verdicts:
        """`check_all` as arrays, for callers that need objects only for flagged comments."""
        comments = _as_list(texts)
        rules = self._rulebook.rules_for(communities, len(comments))
        verdicts = self._judge(comments, rules)
        # Whoever quotes abuse, perhaps to report it, is not removed for it.
        if self._markup and len(removed := np.flatnonzero(verdicts.actions == REMOVE)):
            own_words = [without_quotations(comments[row], self._markup) for row in removed]
            verdicts.actions[removed] = self._judge(own_words, rules[removed]).actions.clip(REVIEW)
        return verdicts

    def _seen(self, texts: list[str], rules: Indices) -> list[str]:
        """What the model reads: no markup and no allowed phrases, but the same offsets."""
        if self._markup:
            texts = [visible(text, self._markup) for text in texts]
        if allowed := self._rulebook.allowed.find(texts, rules):
            texts = texts.copy()
            for row, matches in allowed.items():
                texts[row] = blank(texts[row], [match[:2] for match in matches])
        return texts

    def _score(self, batch: Batch, work: Work) -> Floats:
        """Window by window where members allow, so that only a doubtful passage goes on."""
        if not self._by_window:
            return self._cascade.scores(batch, work)
        return worst_passage(
            batch.shared(self._vocabulary.tokens),
            self._blame,
            lambda passages: self._cascade.scores(
                Batch.of_tokens(self._vocabulary, passages), work
            ),
        )

    def _empty_scores(self, count: int) -> Floats:
        return np.empty((count, len(self.labels)), np.float32, order="F")

    def _judge(self, texts: list[str], rules: Indices) -> Verdicts:
        work = self._cascade.new_work()
        with work.timing("text"):
            seen = self._seen(texts, rules)
            blocked = self._rulebook.blocked.find(seen, rules)
        matrix, unreadable = self._empty_scores(len(seen)), np.empty(len(seen), np.bool_)
        for first in range(0, len(seen), _BATCH):
            rows = slice(first, first + _BATCH)
            batch = Batch(seen[rows])
            unreadable[rows] = self._read(batch, work)
            matrix[rows] = self._score(batch, work)
        actions, crossed = self._rulebook.decide(matrix, unreadable, blocked, rules)
        return Verdicts(
            Scores(self.labels, matrix),
            actions,
            crossed,
            unreadable,
            self.model,
            self.policy.digest,
            work,
            partial(self._explain, seen, blocked, rules),
        )

    def _read(self, batch: Batch, work: Work) -> Bools:
        with work.timing("text"):
            tokens = batch.shared(self._vocabulary.tokens)
            unreadable, words, unknown_words = self._readability.assess(tokens)
        work.words += words
        work.unknown_words += unknown_words
        return unreadable

    def _explain(
        self, seen: list[str], blocked: Matches, rules: Indices, verdicts: Verdicts, rows: Indices
    ) -> list[Explanation]:
        numbers = rows.tolist()
        matches = [blocked.get(row) for row in numbers]
        scores, actions = verdicts.scores.matrix[rows], verdicts.actions[rows]
        reasons = self._rulebook.reasons(scores, actions, matches, rules[rows])
        labels = [list(compress(self.labels, row)) for row in verdicts.crossed[rows].tolist()]
        texts = [seen[row] if own else "" for row, own in zip(numbers, labels, strict=True)]
        spans = blamed_spans(texts, self._vocabulary, self._blame)
        for at, found in enumerate(matches):
            if found:
                spans[at] = merge([*spans[at], *(Span(start, end) for start, end, _ in found)])
        return list(zip(reasons, labels, spans, strict=True))


def _choose_ensemble(manifest: Manifest, settings: ModelSettings) -> tuple[str | None, Ensemble]:
    if settings.ensemble is not None:
        return None, settings.ensemble
    preset = settings.preset or manifest.default_preset
    if preset not in manifest.presets:
        names = ", ".join(manifest.presets)
        raise HushwireError(f'the bundle has no preset "{preset}". It has: {names}.')
    return preset, manifest.presets[preset]


def _as_list(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise TypeError("expected several comments but got one. Use check(text), or a list.")
    if isinstance(texts, Mapping) or getattr(texts, "ndim", 1) != 1:
        raise TypeError(f"expected comments but got a {type(texts).__name__}. Pass one column.")
    comments: list[str] = texts.tolist() if hasattr(texts, "tolist") else list(texts)
    if not all(issubclass(kind, str) for kind in set(map(type, comments))):
        at, stray = next(pair for pair in enumerate(comments) if not isinstance(pair[1], str))
        what = "None" if stray is None else "NaN" if stray != stray else type(stray).__name__
        raise TypeError(f"comment {at} is {what}, not a string. Drop it, or fill in an empty one.")
    return comments
