"""The one object behind every way in: Python, files, HTTP and Kafka."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from os import PathLike
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from hushwire.arrays import Indices
from hushwire.bundle.bundle import Bundle
from hushwire.bundle.ensemble import Ensemble
from hushwire.bundle.manifest import Manifest
from hushwire.errors import HushwireError, explain
from hushwire.parts import Device
from hushwire.policy.rulebook import Matches, Rulebook
from hushwire.policy.rules import Policy
from hushwire.policy.spans import Span, blamed, merge, spans_of
from hushwire.scoring.pipeline import batches
from hushwire.scoring.probes import checked_pipeline
from hushwire.scoring.settings import ModelSettings, TextFormat
from hushwire.scoring.verdicts import REMOVE, REVIEW, Explanation, Scores, Verdict, Verdicts
from hushwire.text.markup import visible, without_quotations
from hushwire.text.readability import Readability

MAX_TEXT_BYTES = 1 << 20
"""Of one comment, in UTF-8."""


class Moderator:
    """Scores comments and applies a policy. It never changes, so threads may share it."""

    _unwidened: "Moderator | None"

    def __init__(self, settings: ModelSettings, policy: Policy) -> None:
        bundle = Bundle(settings.bundle, settings.device, settings.threads)
        self.folder, self.manifest = bundle.folder, bundle.manifest
        self.labels = self.manifest.labels
        self.model = f"{self.manifest.name}@{self.manifest.version}"
        self.device = bundle.store.device
        self.preset, ensemble = _choose_ensemble(self.manifest, settings)
        presets = [self.preset] if self.preset else []
        self._pipeline = checked_pipeline(bundle, ensemble.member_names, presets)
        self._cascade = self._pipeline.cascade(ensemble)
        self._markup = None if settings.text_format == "plain" else settings.text_format
        self._readability = Readability(self._pipeline.reader)
        self._adopt(policy)
        # So that no comment has to wait for a kernel to compile.
        self.judge(self.manifest.probes.texts)
        blamed(self._pipeline.read([""], with_places=True), np.arange(1), self._pipeline.blame)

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

    def with_policy(self, policy: Policy) -> Self:
        """The same loaded model under other rules."""
        other = copy.copy(self)
        other._adopt(policy)
        return other

    def _adopt(self, policy: Policy) -> None:
        self.policy = policy
        self._rulebook = Rulebook(
            policy, self.labels, self.manifest.thresholds, self._pipeline.reader
        )
        self.verdict_labels = self._rulebook.labels
        """The model's labels, then those that only the policy's phrases give."""
        self._judging, self._unwidened = self._cascade, None
        self._unwidened = copy.copy(self)
        self._judging = self._cascade.widened(*self._rulebook.own_thresholds)

    def with_bundle_bands(self) -> "Moderator":
        """The same, with verdicts that have the scores of `score`, whatever the thresholds."""
        return self._unwidened or self

    def without_cascade(self) -> Self:
        """The same, with every passage judged by the last stage. Choose thresholds with it."""
        other = copy.copy(self)
        ensemble = self._cascade.ensemble.model_copy(update={"cascade": ()})
        other._cascade = self._pipeline.cascade(ensemble)
        return other.with_policy(self.policy)

    def score(self, texts: Iterable[str]) -> Scores:
        comments = _as_list(texts)
        if rows := oversized(comments):
            raise HushwireError(
                f"comment {rows[0]} is over the limit of 1 MiB. `check_all` sends such a comment "
                "to review unscored."
            )
        seen, _ = self._seen(comments, self._rulebook.rules_for(None, len(comments)), False)
        matrix = self._pipeline.score(seen, self._cascade)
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
        for row in (unscored := oversized(comments)):
            comments[row] = ""
        verdicts = self._judge(comments, rules)
        # Whoever quotes abuse, perhaps to report it, is not removed for it.
        if self._markup and len(removed := np.flatnonzero(verdicts.actions == REMOVE)):
            own_words = [without_quotations(comments[row], self._markup) for row in removed]
            verdicts.actions[removed] = self._judge(own_words, rules[removed]).actions.clip(REVIEW)
        return verdicts.leaving_unscored(unscored) if unscored else verdicts

    def _seen(self, texts: list[str], rules: Indices, blocking: bool) -> tuple[list[str], Matches]:
        """What the model reads, at the same offsets: no markup and no allowed phrases."""
        if self._markup:
            texts = [visible(text, self._markup) for text in texts]
        if blocking or self.policy.allow:
            return self._rulebook.find_phrases(texts, rules)
        return texts, {}

    def _judge(self, texts: list[str], rules: Indices) -> Verdicts:
        pipeline, work = self._pipeline, self._judging.new_work()
        with work.timing("text"):
            seen, blocked = self._seen(texts, rules, True)
        matrix = np.empty((len(seen), len(self.labels)), np.float32, order="F")
        crossed, unreadable = np.empty_like(matrix, np.bool_), np.empty(len(seen), np.bool_)
        spans = [np.empty((3, 0), np.int64)]
        for rows in batches(len(seen)):
            with work.timing("text"):
                reading = pipeline.read(seen[rows], with_places=True)
                unreadable[rows], words, unknown_words = self._readability.assess(reading.tokens)
            work.words += words
            work.unknown_words += unknown_words
            matrix[rows] = pipeline.run(reading, self._judging, work, rules[rows])
            crossed[rows] = self._rulebook.crossed(matrix[rows], rules[rows])
            if len(flagged := np.flatnonzero(crossed[rows].any(axis=1))):
                spans.append(blamed(reading, flagged, pipeline.blame))
                spans[-1][0] += rows.start
        rulings = self._rulebook.decide(matrix, crossed, unreadable, blocked, rules)
        return Verdicts(
            scores=Scores(self.labels, matrix),
            actions=rulings.actions,
            priority=rulings.priority,
            crossed=crossed,
            labels=self.verdict_labels,
            labelled=rulings.labelled,
            unlabelled=rulings.unlabelled,
            unreadable=unreadable,
            model=self.model,
            policy=self.policy.digest,
            work=work,
            explain=partial(self._explain, spans, blocked, rules),
        )

    def _explain(
        self,
        blamed_words: list[Indices],
        blocked: Matches,
        rules: Indices,
        verdicts: Verdicts,
        rows: Indices,
    ) -> list[Explanation]:
        matches = [blocked.get(row) for row in rows.tolist()]
        scores, actions = verdicts.scores.matrix[rows], verdicts.actions[rows]
        reasons = self._rulebook.reasons(scores, actions, matches, rules[rows])
        labels = [list(compress(verdicts.labels, row)) for row in verdicts.labelled[rows].tolist()]
        spans = spans_of(np.concatenate(blamed_words, axis=1), rows)
        for at, found in enumerate(matches):
            if found:
                spans[at] = merge([*spans[at], *(Span(m.start, m.end) for m in found)])
        return list(zip(reasons, labels, spans, strict=True))


def oversized(texts: Sequence[str]) -> list[int]:
    """The rows of the comments that are over the limit."""
    if max(map(len, texts), default=0) <= MAX_TEXT_BYTES // 4:
        return []
    heads = (text[: MAX_TEXT_BYTES + 1].encode("utf-8", "surrogatepass") for text in texts)
    return [row for row, head in enumerate(heads) if len(head) > MAX_TEXT_BYTES]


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
