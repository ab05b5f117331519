"""Scoring a batch so that one comment which breaks the model does not take the rest with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hushwire.errors import HushwireError
from hushwire.runtime.loading import checked
from hushwire.runtime.model import LiveModel
from hushwire.scoring.moderator import Moderator
from hushwire.scoring.verdicts import Verdicts
from hushwire.settings.stream import OutputSettings
from hushwire.stream.decoding import Decoded, Fault
from hushwire.telemetry.logs import describe

_random = np.random.default_rng()


@dataclass
class Judged:
    """`to_publish` has, for each verdict to publish, the record's row, its text and the verdict."""

    moderator: Moderator
    faults: dict[int, Fault]
    verdicts: list[Verdicts] = field(default_factory=list)
    to_publish: list[tuple[int, str, dict[str, Any]]] = field(default_factory=list)
    audited: set[int] = field(default_factory=set)
    """The rows of the allowed comments that were drawn for the audit topic."""
    unlabelled: set[int] = field(default_factory=set)
    """The rows of the comments that a rule with no label flagged."""


def judge(live: LiveModel, decoded: Decoded, output: OutputSettings) -> Judged:
    """Judge a batch with one model throughout. Its faults follow those of decoding."""
    moderator = live.moderator
    judged = Judged(moderator, dict(decoded.faults))

    def attempt(
        rows: Sequence[int], texts: list[str], communities: list[str | None] | None
    ) -> None:
        try:
            verdicts = live.judge(texts, communities, using=moderator)
            drawn = np.zeros(len(texts), np.bool_)
            if output.audit_topic:
                drawn = ~verdicts.flagged & (_random.random(len(texts)) < output.audit_share)
            chosen = np.flatnonzero(verdicts.flagged | drawn | bool(output.verdict_topic))
            records = verdicts.records(chosen)
        except Exception as error:
            _stop_if_broken(moderator)
            if len(texts) == 1:
                detail = f"scoring raised {describe(error)}"
                judged.faults[rows[0]] = Fault("scoring_failed", detail)
                return
        else:
            judged.verdicts.append(verdicts)
            judged.audited.update(rows[n] for n in np.flatnonzero(drawn).tolist())
            judged.unlabelled.update(rows[n] for n in np.flatnonzero(verdicts.unlabelled).tolist())
            pairs = zip(chosen.tolist(), records, strict=True)
            judged.to_publish += [(rows[n], texts[n], record) for n, record in pairs]
            return
        for half in (slice(len(texts) // 2), slice(len(texts) // 2, None)):
            attempt(rows[half], texts[half], communities and communities[half])

    if decoded.texts:
        attempt(decoded.rows, decoded.texts, decoded.communities)
    return judged


def _stop_if_broken(moderator: Moderator) -> None:
    try:
        checked(moderator)
    except HushwireError as error:
        raise HushwireError(
            f"{error} The worker has stopped, and committed nothing that it had not scored."
        ) from None
