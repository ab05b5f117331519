"""Which labels are on: those whose scores can flag a comment."""

from collections.abc import Mapping

from hushwire.bundle.manifest import Threshold
from hushwire.policy.rules import Policy


def labels_on(defaults: Mapping[str, Threshold], policy: Policy) -> dict[str, float]:
    """The lowest score at which each such label flags, under the policy's general rules."""
    on = {}
    for label, default in defaults.items():
        both = policy.review.get(label, default), policy.remove.get(label, "off")
        if thresholds := [threshold for threshold in both if threshold != "off"]:
            on[label] = min(thresholds)
    return on
