"""The model card that every bundle carries."""

from pathlib import Path

import numpy as np

from hushwire import Moderator
from hushwire.bundle.ensemble import Blend
from hushwire.scoring.verdicts import Verdicts
from hushwire_export.quality.measures import measure
from hushwire_export.quality.tables import (
    abusive_and_clean,
    group_table,
    label_table,
    markdown_table,
    share_flagged,
)
from hushwire_export.run import HeldOut, TrainingRun

CARD = "MODEL_CARD.md"

_TEMPLATE = """# {model}

Scores comments for: {labels}. A score is a reason for a person to look, not a finding.

{origin}

## Presets

{presets}

## Labels, with `{default}`

{by_label}

## Identity groups, with `{default}`

{by_group}

## Corpora, with `{default}`

{by_corpus}

## Training data

{sources}

## Known weaknesses

{weaknesses}
"""

_TRAINED = """\
Figures are from {rows:,} held-out comments that were used neither to train, nor to calibrate, nor
to fit a cascade. Those of presets and labels use the comments whose corpus has a natural rate of
abuse, weighted to that rate."""

_ADAPTED = """\
Adapted from {base}, whose vocabulary, calibration and credits it keeps. Figures are from {rows:,}
test comments that the adaptation did not learn from."""

_WEAKNESS = (
    "Scores are calibrated to the rate of abuse in the training data. Before you act on them, "
    "choose thresholds on your own comments with `hushwire evaluate`."
)


def write_card(folder: Path, run: TrainingRun, held_out: HeldOut) -> None:
    """Measured through `Moderator`, which also proves that every preset loads."""
    natural = held_out.take(np.flatnonzero(held_out.natural_weights))
    presets = []
    for name, preset in run.presets.items():
        moderator = Moderator.load(folder, preset=name, device="cpu")
        scores = moderator.score(natural.texts).matrix[:, 0]
        quality = measure(natural.targets[:, 0], scores, weights=natural.natural_weights)
        loss = f"{preset.recall_loss:.0%}" if preset.cascade else "-"
        stages = ", then ".join(map(_name, [*preset.cascade, preset]))
        presets.append([name, stages, loss, quality["roc_auc"], quality["pr_auc"]])

    moderator = Moderator.load(folder, device="cpu")
    verdicts = moderator.judge(held_out.texts)
    sources = ([source.name, source.rows, source.credit] for source in run.training_data)
    base = run.adaptation and run.adaptation.lineage.base
    card = _TEMPLATE.format(
        model=moderator.model,
        labels=", ".join(f"`{label}`" for label in run.labels),
        origin=(_ADAPTED if base else _TRAINED).format(rows=len(held_out.texts), base=base),
        default=run.default_preset,
        presets=markdown_table(["preset", "members", "recall loss", "roc_auc", "pr_auc"], presets),
        by_label=label_table(verdicts, held_out.targets, held_out.natural_weights, run.thresholds),
        by_group=group_table(verdicts, held_out.texts, held_out.targets),
        by_corpus=_corpus_table(verdicts, held_out),
        sources=markdown_table(["file", "rows", "credit"], sources),
        weaknesses="\n".join(f"- {weakness}" for weakness in (*run.weaknesses, _WEAKNESS)),
    )
    (folder / CARD).write_text(card, "utf-8")


def read_weaknesses(folder: Path) -> tuple[str, ...]:
    """Those that a bundle's recipe stated. Only its card has them."""
    card = (folder / CARD).read_text("utf-8") if (folder / CARD).is_file() else ""
    _, _, listed = card.partition("## Known weaknesses\n")
    weaknesses = (entry.strip() for entry in listed.split("\n- ")[1:])
    return tuple(weakness for weakness in weaknesses if weakness != _WEAKNESS)


def _name(blend: Blend) -> str:
    names = " + ".join(blend.members)
    return names if len(blend.members) == 1 else f"{blend.combine} of {names}"


def _corpus_table(verdicts: Verdicts, held_out: HeldOut) -> str:
    abusive, _ = abusive_and_clean(held_out.targets)
    rows = []
    for source in dict.fromkeys(held_out.sources):
        own = np.array(held_out.sources) == source
        shares = [share_flagged(verdicts.flagged, own & side) for side in (abusive, ~abusive)]
        rows.append([source, *shares])
    return markdown_table(["file", "abusive, flagged", "others, flagged"], rows)
