"""Measures a loaded bundle on labelled comments, for the model card and for `evaluate`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from hushwire.arrays import Bools, Floats
from hushwire.bundle.manifest import Threshold
from hushwire.scoring.verdicts import Verdicts
from hushwire_export.quality.identities import GROUP_OF, groups_in
from hushwire_export.quality.measures import MEASURES, measure

_BINS = 10


def calibration_error(targets: Floats, scores: Floats, weights: Floats) -> float:
    """The mean gap between score and share of positives, over ten bins of equal width."""
    known = ~np.isnan(targets)
    bins = np.minimum(scores[known] * _BINS, _BINS - 1).astype(int)
    gaps = np.bincount(bins, (weights * (scores - targets))[known])
    return float(np.abs(gaps).sum() / weights[known].sum()) if known.any() else np.nan


def abusive_and_clean(targets: Floats) -> tuple[Bools, Bools]:
    """Rows with any label positive; and rows with none, where the main one is known."""
    abusive = (targets > 0.5).any(axis=1)
    return np.asarray(abusive), ~abusive & ~np.isnan(targets[:, 0])


def rows_by_group(texts: Sequence[str]) -> dict[str, Bools]:
    """For each identity group, the comments that mention it."""
    rows: dict[str, Bools] = defaultdict(lambda: np.zeros(len(texts), np.bool_))
    for row, text in enumerate(texts):
        for group in groups_in(text):
            rows[group][row] = True
    return {group: rows[group] for group in dict.fromkeys(GROUP_OF.values()) if group in rows}


def share_flagged(flagged: Bools, rows: Bools) -> str:
    return f"{flagged[rows].mean():.1%} of {rows.sum():,}" if rows.any() else "-"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Floats get four decimals, and the columns line up in a terminal too."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def label_table(
    verdicts: Verdicts, targets: Floats, weights: Floats, thresholds: Mapping[str, Threshold]
) -> str:
    """A row of `MEASURES` for each label that is known anywhere, at its threshold."""
    rows = []
    for (label, scores), column in zip(verdicts.scores.items(), targets.T, strict=True):
        known = np.where(weights > 0, column, np.float32(np.nan))
        if not np.isnan(known).all():
            threshold = thresholds[label]
            measures = measure(known, scores, np.inf if threshold == "off" else threshold, weights)
            error = calibration_error(known, scores, weights)
            shown = threshold if threshold == "off" else f"{threshold:g}"
            rows.append([label, int((known > 0.5).sum()), shown, *measures.values(), error])
    header = ["label", "positives", "threshold", *MEASURES, "calibration_error"]
    return markdown_table(header, rows)


def group_table(verdicts: Verdicts, texts: Sequence[str], targets: Floats) -> str:
    abusive, clean = abusive_and_clean(targets)
    groups = {"(all comments)": np.ones(len(texts), np.bool_)} | rows_by_group(texts)
    return markdown_table(
        ["mentions", "clean, flagged", "abusive, flagged"],
        (
            [group, *(share_flagged(verdicts.flagged, rows & side) for side in (clean, abusive))]
            for group, rows in groups.items()
        ),
    )
