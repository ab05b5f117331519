"""The report of a retraining, in Markdown. It quotes no comment."""

from collections.abc import Sequence

from hushwire_export.quality.measures import measure
from hushwire_export.quality.tables import markdown_table
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.retraining.comparison import EVERYONE, Comparison, Line


def write_report(outcome: str, notes: Sequence[str], comparison: Comparison, test: Examples) -> str:
    worse = [
        f"- {name} of `{line.rule}`, {line.group} ({f'p = {p:.1g}' if p > 1e-9 else 'p < 1e-9'})"
        for line in comparison.lines
        for name, p in line.worse.items()
    ]
    ranked = {
        label: targets
        for label, targets in zip(test.labels, test.targets.T, strict=True)
        if label in comparison.current.scores.labels and (targets > 0.5).any()
    }
    models = [
        [
            role,
            verdicts.model,
            *(measure(ranked[label], verdicts.scores[label])["roc_auc"] for label in ranked),
            " / ".join(f"{count / len(test.texts):.1%}" for count in verdicts.work.settled),
        ]
        for role, verdicts in (("current", comparison.current), ("candidate", comparison.candidate))
    ]
    # A small group never meets most of the rules, and its empty lines would say nothing.
    shown = [line for line in comparison.lines if line.group == EVERYONE or any(_volumes(line))]
    header = ["mentions", "rule", "positives", "precision", "recall", "flags", "worse"]
    paragraphs = [
        f"# {outcome}",
        *(["## Worse beyond noise", "\n".join(worse)] if worse else []),
        "## Rows",
        "\n".join(f"- {note}" for note in notes),
        f"## On {len(test.texts):,} test comments, under policy {comparison.current.policy}",
        markdown_table(
            ["", "model", *(f"roc_auc of {x}" for x in ranked), "settled by stage"], models
        ),
        "Each cell goes from the current bundle to the candidate.",
        markdown_table(header, map(_cells, shown)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _volumes(line: Line) -> tuple[int, int]:
    sides = line.right, line.wrong, line.unknown, line.unlabelled
    return sum(side.current for side in sides), sum(side.candidate for side in sides)


def _cells(line: Line) -> list[object]:
    right, wrong = line.right, line.wrong
    hits = right.current, right.candidate
    judged = right.current + wrong.current, right.candidate + wrong.candidate
    return [
        line.group,
        line.rule,
        right.rows,
        _shares(hits, judged) if right.rows else "-",
        _shares(hits, (right.rows, right.rows)) if right.rows else "-",
        "{:,} -> {:,}".format(*_volumes(line)),
        ", ".join(line.worse),
    ]


def _shares(parts: Sequence[int], wholes: Sequence[int]) -> str:
    pairs = zip(parts, wholes, strict=True)
    return " -> ".join(f"{part / whole:.3f}" if whole else "-" for part, whole in pairs)
