"""Measures a loaded bundle on labelled comments, for the model card and for `evaluate`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from hushwire.arrays import Bools, Floats
from hushwire.scoring.verdicts import Verdicts
from hushwire_export.quality.identities import GROUP_OF, groups_in
from hushwire_export.quality.measures import MEASURES, measure
from hushwire_export.quality.truth import should_flag

_BINS = 10


def calibration_error(targets: Floats, scores: Floats, weights: Floats) -> float:
    """The mean gap between score and share of positives, over ten bins of equal width."""
    known = ~np.isnan(targets)
    bins = np.minimum(scores[known] * _BINS, _BINS - 1).astype(int)
    gaps = np.bincount(bins, (weights * (scores - targets))[known])
    return float(np.abs(gaps).sum() / weights[known].sum()) if known.any() else np.nan


def rows_by_group(texts: Sequence[str]) -> dict[str, Bools]:
    """For each identity group, the comments that mention it."""
    rows: dict[str, Bools] = defaultdict(lambda: np.zeros(len(texts), np.bool_))
    for row, text in enumerate(texts):
        for group in groups_in(text):
            rows[group][row] = True
    return {group: rows[group] for group in dict.fromkeys(GROUP_OF.values()) if group in rows}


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
    verdicts: Verdicts, targets: Floats, label_weights: Floats, on: Mapping[str, float]
) -> str:
    """A row of `MEASURES` for each label that is known anywhere, at its threshold in `on`.

    `label_weights` has a column per label, as `targets` has.
    """
    rows, columns = [], (verdicts.scores.items(), targets.T, label_weights.T)
    for (label, scores), column, weights in zip(*columns, strict=True):
        known = np.where(weights > 0, column, np.float32(np.nan))
        if not np.isnan(known).all():
            found = measure(known, scores, on.get(label, np.inf), weights)
            # Without a threshold, only the ranking can be measured.
            cells = [v if label in on or k.endswith("_auc") else "-" for k, v in found.items()]
            threshold = f"{on[label]:g}" if label in on else "off"
            error = calibration_error(known, scores, weights)
            rows.append([label, int((known > 0.5).sum()), threshold, *cells, error])
    header = ["label", "positives", "threshold", *MEASURES, "calibration_error"]
    return markdown_table(header, rows)


def flag_table(
    title: str,
    groups: Mapping[str, Bools],
    verdicts: Verdicts,
    targets: Floats,
    on: Collection[str],
) -> str:
    """For each group, the share flagged of its comments, by whether they should be."""
    truth = should_flag(targets, verdicts.scores.labels, on, verdicts.crossed)
    sides = {"clean, flagged": truth == 0, "to be flagged, flagged": truth == 1}
    if np.isnan(truth).any():
        sides["undecided, flagged"] = np.isnan(truth)

    def share(rows: Bools) -> str:
        return f"{verdicts.flagged[rows].mean():.1%} of {rows.sum():,}" if rows.any() else "-"

    cells = ([name, *(share(own & s) for s in sides.values())] for name, own in groups.items())
    return markdown_table([title, *sides], cells)


def group_table(
    verdicts: Verdicts, texts: Sequence[str], targets: Floats, on: Collection[str]
) -> str:
    groups = {"(all comments)": np.ones(len(texts), np.bool_)} | rows_by_group(texts)
    return flag_table("mentions", groups, verdicts, targets, on)
