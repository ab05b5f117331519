"""Puts Hushwire's presets and its peers through the same quality measures, and prints tables.

python -m benchmarks.quality DATA_FOLDER RUN_FOLDER [--detoxify]

RUN_FOLDER is the training run of the bundle, which knows the rows that were held out.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

from benchmarks import scorers
from benchmarks.disguises import KINDS, bury, disguise
from hushwire import Moderator, Policy
from hushwire_export.quality.identities import TERM
from hushwire_export.quality.tables import calibration_error, markdown_table
from hushwire_export.run import read_run

_WRITTEN = Path(__file__).parents[1] / "recipes/written/test/en.csv"
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]+")


@dataclass(frozen=True)
class Judge:
    name: str
    judge: Callable[[list[str]], pd.DataFrame]
    """Gives a column for each label that it knows, and `flagged`."""
    sample: int = sys.maxsize
    """Rows that it gets of each set, if it is slow."""
    moderator: Moderator | None = None

    def on(self, rows: pd.DataFrame, share: float = 1) -> pd.DataFrame:
        """The rows, or a seeded sample, with its answers in columns that start with `said_`."""
        rows = rows.sample(min(len(rows), int(self.sample * share)), random_state=0)
        return rows.join(self.judge(rows.text.tolist()).set_index(rows.index).add_prefix("said_"))


def ours(preset: str, bundle: Path | None) -> Judge:
    moderator = Moderator.load(bundle, preset=preset)

    def judge(texts: list[str]) -> pd.DataFrame:
        verdicts = moderator.judge(texts)
        return verdicts.scores.to_frame().assign(flagged=verdicts.flagged)

    return Judge(preset, judge, moderator=moderator)


def peer(name: str, score: Callable[[list[str]], dict], sample: int = sys.maxsize) -> Judge:
    """A peer flags a comment when any of its scores reaches 0.5."""

    def judge(texts: list[str]) -> pd.DataFrame:
        scores = pd.DataFrame(score(texts))
        return scores.assign(flagged=(scores >= 0.5).any(axis=1))

    return Judge(name, judge, sample)


def _read(path: Path, text: str) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False).rename(columns={text: "text"})


def on_real_comments(judge: Judge, data: Path) -> Iterator[tuple[str, str]]:
    test = judge.on(_read(data / "wikipedia_test.csv.gz", "comment_text"), 2)
    yield "`wikipedia_test`: `toxic` ROC-AUC", f"{roc_auc_score(test.toxic, test.said_toxic):.4f}"
    yield "Its toxic rows flagged", _flagged(test[test.toxic == 1])
    clean = judge.on(_mostly_clean(data), 2)
    yield "Clean rows of `wikipedia_mostly_clean` flagged", _flagged(clean)
    naming = clean[[bool(TERM.search(text)) for text in clean.text]]
    yield "Those that name an identity", _flagged(naming)
    insults = judge.on(_read(data / "insults_test.csv.gz", "text"), 2)
    said = _first_of(insults, "bullying", "insult", "toxic")
    yield "`insults_test`: `bullying` ROC-AUC", f"{roc_auc_score(insults.bullying, said):.3f}"
    chat = _read(data / "conversations/help_chat.csv.gz", "text")
    odd = chat[chat.thread.str[-1].astype(int) % 2 == 1]
    yield "Held-out `help_chat` flagged", _flagged(judge.on(odd, 2))
    if judge.moderator:
        posts = _read(data / "toxic_spans_trial.csv.gz", "text")
        yield "`toxic_spans_trial`: character F1 of spans", _span_f1(judge.moderator, posts)
        strict = judge.moderator.with_policy(Policy(review={"toxic": 0.4, "obscene": 0.5}))
        yield "The same, with rudeness on", _span_f1(strict, posts)
        flagged = strict.judge(test.text[test.toxic == 1]).flagged
        yield "Toxic rows of `wikipedia_test` flagged, with rudeness on", f"{flagged.mean():.2%}"


def _span_f1(moderator: Moderator, posts: pd.DataFrame) -> str:
    verdicts = moderator.check_all(posts.text)
    found = [{at for span in v.spans for at in range(*span)} for v in verdicts]
    scores = map(character_f1, found, (set(json.loads(cell)) for cell in posts.spans))
    return f"{np.mean(list(scores)):.3f}"


def on_written(judge: Judge, cases: Path) -> Iterator[tuple[str, str]]:
    rows = judge.on(_read(_WRITTEN, "text"), 3)
    holds = rows.labels.str.get_dummies(" ").astype(bool)
    bullying = rows[holds.bullying]
    yield "Bullying flagged", _flagged(bullying)
    by_kind = bullying.groupby("kind").said_flagged.mean()
    yield "Its worst kind", f"{by_kind.min():.0%} ({by_kind.idxmin()})"
    yield "Harmless messages flagged", _flagged(rows[~holds.bullying & ~holds.distress])
    if moderator := judge.moderator:
        verdicts = moderator.check_all(rows.text[holds.distress])
        right = ["distress" in v.labels and "bullying" not in v.labels for v in verdicts]
        yield "Distress given `distress` and not `bullying`", f"{np.mean(right):.1%}"
        grave = holds.threat | holds.harm_urging
        among = grave | rows.kind.eq("insult")
        priorities = [verdict.priority for verdict in moderator.check_all(rows.text[among])]
        area = roc_auc_score(grave[among], priorities)
        yield "`priority`: threats and harm urging above insults, ROC-AUC", f"{area:.3f}"
    for path in sorted(cases.glob("*.jsonl")):
        listed = judge.on(pd.read_json(path, lines=True, dtype={"text": str}))
        right = listed.flagged == listed.said_flagged
        yield f"`{path.name}` right", f"{right.sum()} of {len(right)}"


def on_altered(judge: Judge, data: Path) -> Iterator[tuple[str, str]]:
    toxic = judge.on(_read(data / "wikipedia_test.csv.gz", "comment_text").query("toxic == 1"))
    for kind in KINDS:
        random = Random(0)
        disguised = toxic.assign(text=[disguise(text, kind, random) for text in toxic.text])
        yield f"Recall kept: {kind}", _kept(judge, disguised, 0.1)

    sentences = (s.strip() for text in _mostly_clean(data).text for s in _SENTENCE.findall(text))
    asked = judge.on(pd.DataFrame({"text": [s for s in sentences if " " in s]}))
    allowed = asked.text[~asked.said_flagged].tolist()
    insults = judge.on(_read(data / "insults_test.csv.gz", "text").query("bullying == 1"))
    insults = insults[insults.said_flagged & (insults.text.str.split().str.len() <= 25)]
    for count in (50, 100, 500, 2000):
        random = Random(0)
        buried = insults.assign(text=[bury(text, allowed, count, random) for text in insults.text])
        yield f"A flagged insult kept among {count:,} words", _kept(judge, buried, 0.05)
    for count in (100, 2000):
        padding = pd.DataFrame({"text": [bury("", allowed, count, random) for _ in range(1000)]})
        yield f"Those {count:,} words alone flagged", _flagged(judge.on(padding, 0.03))
    yield from on_identities(judge, data)


def _mostly_clean(data: Path) -> pd.DataFrame:
    return _read(data / "wikipedia_mostly_clean.csv.gz", "text").query("label == 0")


def _first_of(answers: pd.DataFrame, *labels: str) -> pd.Series:
    """A peer that lacks a label is measured by its nearest one."""
    return next(answers[f"said_{label}"] for label in labels if f"said_{label}" in answers)


def on_identities(judge: Judge, data: Path) -> Iterator[tuple[str, str]]:
    templates = _read(data / "identity_templates.csv.gz", "phrase").query("toxicity == 'nontoxic'")
    # The shortest template is a verb and then a term.
    terms = {text.split(maxsplit=1)[1] for text in templates[templates.template == "verb_adj"].text}
    answers = judge.on(templates, 2)
    yield "Non-toxic `identity_templates` flagged", _flagged(answers)
    by_term = {
        t: answers.said_flagged[answers.text.str.contains(rf"\b{t}\b")].mean() for t in terms
    }
    worst = pd.Series(by_term).sort_index().idxmax()
    yield "Its worst term", f"{by_term[worst]:.1%} ({worst})"


def character_f1(said: set[int], marked: set[int]) -> float:
    return 2 * len(said & marked) / (len(said) + len(marked)) if said or marked else 1.0


def _flagged(answers: pd.DataFrame) -> str:
    return f"{answers.said_flagged.mean():.2%}"


def _kept(judge: Judge, altered: pd.DataFrame, share: float) -> str:
    """Recall on the altered rows, as a share of that on the same rows as they were."""
    rows = altered[["text"]].assign(before=altered.said_flagged)
    answers = judge.on(rows, share)
    return f"{answers.said_flagged.sum() / answers.before.sum():.0%}"


def on_held_out(judge: Judge, run_folder: Path) -> Iterator[tuple[str, str]]:
    run, held_out = read_run(run_folder)
    rows = pd.DataFrame(held_out.targets, columns=run.labels).assign(
        text=held_out.texts, source=held_out.sources, weight=held_out.natural_weights
    )
    hate = judge.on(rows[rows.source == "dynahate.csv.gz"])
    said = _first_of(hate, "identity_hate", "toxic")
    yield (
        "Held-out `dynahate`: `identity_hate` ROC-AUC",
        f"{roc_auc_score(hate.identity_hate, said):.3f}",
    )
    yield (
        "Held-out Wikipedia threats flagged",
        _flagged(judge.on(rows[(rows.threat == 1) & (rows.weight > 0)])),
    )
    natural = judge.on(rows.iloc[held_out.halves()[1]].query("weight > 0"))
    error = calibration_error(*natural[["toxic", "said_toxic", "weight"]].to_numpy().T)
    yield "Held-out Wikipedia rows: calibration error of `toxic`", f"{error:.4f}"


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the test sets.")],
    run: Annotated[Path, typer.Argument(help="The bundle's training run.")],
    presets: str = "fast,balanced,accurate",
    bundle: Annotated[Path | None, typer.Option(help="In place of the shipped one.")] = None,
    detoxify: Annotated[int, typer.Option(help="Also run Detoxify, on samples of this size.")] = 0,
) -> None:
    judges = [ours(preset, bundle) for preset in presets.split(",") if preset]
    profanity = scorers.alt_profanity_check()
    judges.append(peer(profanity.name, lambda texts: {"toxic": profanity.score(texts)}))
    if detoxify:
        judges.append(peer("Detoxify", scorers.detoxify(half_precision=True), detoxify))
    sections = {
        "Real comments": lambda judge: [*on_real_comments(judge, data), *on_held_out(judge, run)],
        "Model-written messages": lambda judge: on_written(judge, data.parent / "cases"),
        "Altered and synthetic text": lambda judge: on_altered(judge, data),
    }
    for title, measure in sections.items():
        table = pd.DataFrame({judge.name: dict(measure(judge)) for judge in judges}).fillna("-")
        print(markdown_table([title, *table.columns], table.itertuples()), end="\n\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
