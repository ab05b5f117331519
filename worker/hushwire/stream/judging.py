"""Scoring a batch so that one comment which breaks the model does not take the rest with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hushwire.errors import HushwireError
from hushwire.scoring.moderator import Moderator
from hushwire.scoring.verdicts import Verdicts
from hushwire.stream.decoding import Decoded, Fault
from hushwire.telemetry.logs import describe

# Failing on these tells a broken model from a run of bad comments, which anyone could post.
_CANARIES = ["Thanks, that was a helpful answer.", "You are a stupid idiot and nobody likes you."]


@dataclass
class Judged:
    """`leaving` has, for each verdict to publish, the record's row, its text and the verdict."""

    verdicts: list[Verdicts] = field(default_factory=list)
    leaving: list[tuple[int, str, dict[str, Any]]] = field(default_factory=list)
    faults: dict[int, Fault] = field(default_factory=dict)


def check_model(moderator: Moderator) -> None:
    try:
        moderator.judge(_CANARIES).records(np.arange(len(_CANARIES)))
    except Exception as error:
        raise HushwireError(
            f"the model {moderator.model} fails on ordinary comments, with {describe(error)}. "
            "The worker has stopped, and committed nothing that it had not scored."
        ) from None


def judge(moderator: Moderator, decoded: Decoded, everything: bool) -> Judged:
    """Describe the flagged comments, or with `everything` all of them."""
    judged = Judged()

    def attempt(
        rows: Sequence[int], texts: list[str], communities: list[str | None] | None
    ) -> None:
        try:
            verdicts = moderator.judge(texts, communities)
            chosen = np.arange(len(texts)) if everything else np.flatnonzero(verdicts.flagged)
            records = verdicts.records(chosen)
        except Exception as error:
            check_model(moderator)
            if len(texts) == 1:
                judged.faults[rows[0]] = Fault(
                    "scoring_failed", f"scoring raised {describe(error)}"
                )
                return
        else:
            judged.verdicts.append(verdicts)
            pairs = zip(chosen.tolist(), records, strict=True)
            judged.leaving += [(rows[n], texts[n], record) for n, record in pairs]
            return
        for half in (slice(len(texts) // 2), slice(len(texts) // 2, None)):
            attempt(rows[half], texts[half], communities and communities[half])

    if decoded.texts:
        attempt(decoded.rows, decoded.texts, decoded.communities)
    return judged
