"""Adapts the shipped model to 2,000 chat messages, then to the same with flipped labels.

python -m benchmarks.adaptation DATA_FOLDER [--bundle FOLDER]

Both go through `hushwire retrain --promote`, timed from the outside. Exits with 1 if a target is
missed.
"""

import subprocess
import sys
import time
import zlib
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.traffic import natural_traffic, read_labelled
from hushwire import Moderator
from hushwire.bundle import pointer
from hushwire.bundle.bundle import SHIPPED
from hushwire_export.quality.tables import markdown_table
from hushwire_trainer.data.examples import text_key
from hushwire_trainer.retraining.retrain import Status

MESSAGES, MOST_SECONDS, MOST_LOSS = 2000, 120, 0.003


def split(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The messages to learn from, and those of other conversations that repeat none of them."""
    votes = pd.read_csv(path, dtype={"conv_id": str}, keep_default_na=False)
    votes["toxic"] = votes[["is_abuse.-1", "is_abuse.-2", "is_abuse.-3"]].max(axis=1)
    turn = ["conv_id", "prev_agent", "prev_user", "agent", "user"]
    messages = (votes.groupby(turn).toxic.mean() > 0.5).astype(int).reset_index()
    messages = messages.rename(columns={"user": "text"})[lambda m: m.text.str.strip() != ""]
    messages = messages.sort_values(
        "conv_id", key=lambda ids: ids.map(str.encode).map(zlib.crc32), kind="stable"
    )
    own = messages.head(MESSAGES)
    others = messages[~messages.conv_id.isin(own.conv_id)]
    unseen = ~others.text.map(text_key).isin(own.text.map(text_key))
    return own[["text", "toxic"]], others[unseen][["text", "toxic"]]


def retrain(folder: Path, name: str, rows: pd.DataFrame, base: Path) -> tuple[int, float, Path]:
    pointer.write(folder / name / "current", [base])
    rows.to_csv(folder / f"{name}.csv", index=False)
    command = [sys.executable, "-m", "hushwire", "retrain", f"{name}.csv", "--test", "test.csv"]
    command += ["--out", name, "--bundle", f"{name}/current", "--promote"]
    start, before = time.monotonic(), sum(getrusage(RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds, cpu = time.monotonic() - start, sum(getrusage(RUSAGE_CHILDREN)[:2]) - before
    if done.returncode not in (Status.PASSED, Status.REFUSED):
        sys.exit(done.stderr)
    print(done.stdout.partition("## Rows")[0].strip())
    print(f"Exit status {done.returncode} after {seconds:.0f} s, and {cpu:.0f} s of CPU.\n")
    (report,) = (folder / name).glob("*.md")
    return done.returncode, seconds, report.with_suffix("")


def main(data: Path, bundle: Path = SHIPPED) -> None:
    own, others = split(data / "convabuse.csv.gz")
    wikipedia = read_labelled(data / "wikipedia_test.csv.gz")
    print(f"Learning from {len(own):,} messages, of which {own.toxic.sum()} are abusive.")
    print(f"Testing on {len(others):,}, of which {others.toxic.sum()} are.\n")
    with TemporaryDirectory() as name:
        folder = Path(name)
        others.to_csv(folder / "test.csv", index=False)
        status, seconds, adapted = retrain(folder, "true", own, bundle)
        flipped, _, _ = retrain(folder, "flipped", own.assign(toxic=1 - own.toxic), bundle)
        unmoved = pointer.follow(folder / "flipped/current") == pointer.follow(bundle)
        manifest = Moderator.load(bundle).manifest
        pairs = {
            preset: [Moderator.load(each, preset=preset) for each in (bundle, adapted)]
            for preset in manifest.presets
        }

    sets = [(others.text, others.toxic), (wikipedia.texts, wikipedia.toxic)]
    areas = {
        preset: [roc_auc_score(y, m.score(texts)["toxic"]) for texts, y in sets for m in pair]
        for preset, pair in pairs.items()
    }
    header = ["ROC-AUC", "convabuse", "adapted", "wikipedia_test", "adapted"]
    print(markdown_table(header, [[preset, *found] for preset, found in areas.items()]), "\n")

    rows = []
    for role, moderator in zip(("before", "adapted"), pairs[manifest.default_preset], strict=True):
        settled = moderator.judge(natural_traffic(wikipedia)).work.settled
        shares = " / ".join(f"{share:.1%}" for share in np.divide(settled, sum(settled)))
        rows.append([role, *moderator.judge(wikipedia.texts).crossed.sum(axis=0).tolist(), shares])
    print(markdown_table(["flags on wikipedia_test", *moderator.labels, "settled"], rows), "\n")

    chat_before, chat_after, old_before, old_after = areas[manifest.default_preset]
    targets = {
        f"under {MOST_SECONDS} s": seconds < MOST_SECONDS,
        "better on other conversations": chat_after > chat_before,
        f"loses under {MOST_LOSS} on wikipedia_test": old_before - old_after < MOST_LOSS,
        "promoted": status == Status.PASSED,
        "flipped labels refused": flipped == Status.REFUSED and unmoved,
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    raise typer.Exit(0 if all(targets.values()) else 1)


if __name__ == "__main__":
    typer.run(main)
