"""The model card that every bundle carries."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from hushwire import Moderator
from hushwire.bundle.ensemble import Blend
from hushwire_export.quality.measures import measure
from hushwire_export.quality.tables import flag_table, group_table, label_table, markdown_table
from hushwire_export.run import HeldOut, TrainingRun

CARD = "MODEL_CARD.md"

_TEMPLATE = """# {model}

Scores comments for: {labels}. A score is a reason for a person to look, not a finding.

{origin}

A comment is to be flagged if a label that is on holds. It is undecided if its corpus knows none of
those labels, or if it was flagged for one that its corpus does not know.

{figures}

## Training data

{sources}

## Known weaknesses

{weaknesses}
"""

_FIGURES = """## {title}

{about}

### Presets

The areas are means over the labels that are on.

{presets}

### Labels, with `{default}`

{by_label}

### Identity groups, with `{default}`

{by_group}

### Corpora, with `{default}`

{by_corpus}"""

_TRAINED = """\
Figures are from {rows:,} held-out comments that were used neither to train, nor to calibrate, nor
to fit a cascade."""

_NATURAL = """\
Figures for presets and labels use the comments whose corpus has a natural rate of abuse, weighted
to that rate. A label that those corpora lack is measured on every comment where it is known."""

_WRITTEN = """\
A model wrote and labelled these comments, and the bundle learned from others like them. So these
figures flatter it: expect worse on real comments."""

_ADAPTED = """\
Adapted from {base}, whose vocabulary, calibration and credits it keeps. Figures are from {rows:,}
test comments that the adaptation did not learn from."""

_WEAKNESS = (
    "Scores are calibrated to the rate of abuse in the training data. Before you act on them, "
    "choose thresholds on your own comments with `hushwire evaluate`."
)


def write_card(folder: Path, run: TrainingRun, held_out: HeldOut) -> None:
    """Measured through `Moderator`, which also proves that every preset loads."""
    moderators = {name: Moderator.load(folder, preset=name, device="cpu") for name in run.presets}
    names = [source.name for source in run.training_data if source.model_written]
    written = np.isin(held_out.sources, names)
    real, made = (held_out.take(np.flatnonzero(rows)) for rows in (~written, written))
    base = run.adaptation and run.adaptation.lineage.base
    figures = []
    if real.texts and base:
        about = "Every test comment counts the same."
        figures.append(_figures("On the test comments", about, real, run, moderators))
    elif real.texts:
        figures.append(_figures("On real comments", _NATURAL, real, run, moderators))
    if made.texts:
        made = replace(made, natural_weights=np.ones(len(made.texts), np.float32))
        figures.append(_figures("On model-written comments", _WRITTEN, made, run, moderators))
    sources = (
        [source.name + " (model-written)" * source.model_written, source.rows, source.credit]
        for source in run.training_data
    )
    card = _TEMPLATE.format(
        model=moderators[run.default_preset].model,
        labels=", ".join(f"`{label}`" + " (off)" * (label not in run.on) for label in run.labels),
        origin=(_ADAPTED if base else _TRAINED).format(rows=len(held_out.texts), base=base),
        figures="\n\n".join(figures),
        sources=markdown_table(["file", "rows", "credit"], sources),
        weaknesses="\n".join(f"- {weakness}" for weakness in (*run.weaknesses, _WEAKNESS)),
    )
    (folder / CARD).write_text(card, "utf-8")


def _figures(
    title: str, about: str, rows: HeldOut, run: TrainingRun, moderators: dict[str, Moderator]
) -> str:
    verdicts = moderators[run.default_preset].judge(rows.texts)
    corpora = {name: np.array(rows.sources) == name for name in dict.fromkeys(rows.sources)}
    return _FIGURES.format(
        title=title,
        about=about,
        default=run.default_preset,
        presets=_preset_table(rows, run, moderators),
        by_label=label_table(verdicts, rows.targets, rows.label_weights(), run.on),
        by_group=group_table(verdicts, rows.texts, rows.targets, run.on),
        by_corpus=flag_table("file", corpora, verdicts, rows.targets, run.on),
    )


def _preset_table(rows: HeldOut, run: TrainingRun, moderators: dict[str, Moderator]) -> str:
    table, areas, all_weights = [], ("roc_auc", "pr_auc"), rows.label_weights()
    known = np.where(all_weights > 0, rows.targets, np.nan)
    for name, preset in run.presets.items():
        scores = moderators[name].score(rows.texts)
        found = [
            measure(targets, scores[label], weights=weights)
            for label, targets, weights in zip(run.labels, known.T, all_weights.T, strict=True)
            if label in run.on and (targets > 0.5).any() and (targets <= 0.5).any()
        ]
        means = (fmean(each[area] for each in found) if found else "-" for area in areas)
        loss = f"{preset.recall_loss:.0%}" if preset.cascade else "-"
        table.append([name, ", then ".join(map(_name, [*preset.cascade, preset])), loss, *means])
    return markdown_table(["preset", "members", "recall loss", *areas], table)


def read_weaknesses(folder: Path) -> tuple[str, ...]:
    """Those that a bundle's recipe stated. Only its card has them."""
    card = (folder / CARD).read_text("utf-8") if (folder / CARD).is_file() else ""
    _, _, listed = card.partition("## Known weaknesses\n")
    weaknesses = (entry.strip() for entry in listed.split("\n- ")[1:])
    return tuple(weakness for weakness in weaknesses if weakness != _WEAKNESS)


def _name(blend: Blend) -> str:
    names = " + ".join(blend.members)
    return names if len(blend.members) == 1 else f"{blend.combine} of {names}"
