"""A tiny bundle with all ten labels, whose `toxic` and `obscene` are off."""

import csv
import tomllib
from itertools import compress
from random import Random

import numpy as np
import pytest
from typer.testing import CliRunner

from hushwire import Moderator, Policy
from hushwire.cli import build_app
from hushwire.policy.flagging import labels_on
from hushwire.settings import load_settings
from hushwire.stream.feedback import Decisions, Feedback
from hushwire_export.export import export
from hushwire_export.run import RUN, read_run
from hushwire_trainer.evaluation.answers import with_answers
from hushwire_trainer.recipe import read_recipe
from hushwire_trainer.retraining import rows as gathering
from hushwire_trainer.retraining.retrain import Request, Status, retrain
from hushwire_trainer.retraining.rows import Layout
from hushwire_trainer.train import train

PLAIN = [f"{a}{b}" for a in ("bal", "dor", "fen", "mig", "tup") for b in ("a", "et", "on", "us")]
HOLDING = {
    "damn": ["toxic", "obscene"],
    "numpty": ["toxic", "insult", "bullying"],
    "vermin": ["toxic", "severe_toxic", "identity_hate", "bullying"],
    "thump": ["toxic", "threat", "bullying"],
    "uninvited": ["bullying"],
    "nerd": ["bullying"],
    "vanish": ["harm_urging", "bullying"],
    "undress": ["sexual", "bullying"],
    "crying": ["distress"],
    "brave": [],
    "": [],
}
LABELS = list(dict.fromkeys(label for labels in HOLDING.values() for label in labels))
RECIPE = f"""
name = "tiny"
labels = {LABELS}
corpora = [{{ paths = ["real.csv"], hold_out = 0.3 }}, {{ paths = ["made.csv"], hold_out = 0.3 }}]
members.table = {{ model = "word_table" }}
presets.fast = {{ members = ["table"], cascade = [{{ members = ["table"] }}] }}
"""


def saying(word, count=40, seed=0):
    random = Random(f"{word}{seed}")
    rows = ([word, *random.choices(PLAIN, k=random.randint(4, 9))] for _ in range(count))
    return [" ".join(random.sample(row, len(row))).strip() for row in rows]


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", *header), *rows])
    return path


def labelled(path, labels, count, seed):
    rows = [
        (text, *(int(label in holding) for label in labels))
        for word, holding in HOLDING.items()
        for text in saying(word, count if word else 12 * count, seed)
    ]
    return write(path, labels, rows)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("independent")
    labelled(home / "real.csv", LABELS, 60, 1)
    labelled(home / "made.csv", LABELS, 20, 2)
    labelled(home / "toxic.csv", ["toxic"], 20, 3)
    (home / "recipe.toml").write_text(RECIPE)
    train(read_recipe(home / "recipe.toml", None, {}), home / "run")
    run, _ = read_run(home / "run")
    real, made = run.training_data
    changes = {
        "thresholds": run.thresholds | {"toxic": "off", "obscene": "off"},
        "training_data": (real, made.model_copy(update={"model_written": True})),
    }
    (home / "run" / RUN).write_text(run.model_copy(update=changes).model_dump_json())
    export(home / "run", home / "base")
    return home


def evaluate(home, *arguments):
    line = map(str, ["evaluate", home / "base", *arguments])
    return CliRunner().invoke(build_app(), list(line), catch_exceptions=False).stdout


def cells(report, name):
    line = next(line for line in report.splitlines() if line.startswith(f"| {name} "))
    return [cell.strip() for cell in line.split("|")[2:-1]]


def test_a_label_that_is_off_is_scored_and_flags_only_under_a_policy(home):
    (text,) = saying("damn", 1)
    verdict = Moderator.load(home / "base").check(text)
    assert verdict.scores["toxic"] > 0.8 and not verdict.flagged
    strict = Moderator.load(home / "base", policy={"review": {"toxic": 0.5}})
    assert strict.check(text).labels == ["toxic"]


def test_the_card_keeps_model_written_comments_apart(home):
    card = (home / "base" / "MODEL_CARD.md").read_text().partition("## Training data")[0]
    real, written = card.split("## On model-written comments")
    assert "real.csv" in real and "made.csv" not in real and "flatter" not in real
    assert "made.csv" in written and "real.csv" not in written and "flatter" in written
    assert cells(real, "toxic")[1] == "off"
    assert [cell.split()[0] for cell in cells(real, "real.csv")] == ["0.0%", "100.0%"]


def test_evaluate_takes_no_polite_bullying_for_a_false_flag_and_turns_no_label_on(home):
    report = evaluate(home, home / "toxic.csv", "--review-budget", 0.1)
    # Undecided: 80 toxic comments, and 100 that are flagged for a label which the file lacks.
    assert cells(report, "(all comments)") == ["0.0% of 260", "-", "88.9% of 180"]
    review = tomllib.loads(report[report.index("[policy") :])["policy"]["review"]
    assert [label for label in review if review[label] == "off"] == ["toxic", "obscene"]


def test_evaluate_judges_flags_by_a_column_of_yes_and_no(home, tmp_path):
    answers = {"uninvited": "yes", "brave": "yes", "nerd": "no", "damn": "no"}
    rows = [(text, answer) for word, answer in answers.items() for text in saying(word)]
    report = evaluate(home, write(tmp_path / "a.csv", ["bad"], rows), "--label-column", "bad")
    assert cells(report, "(all comments)") == ["50.0% of 80", "50.0% of 80"]


ANSWERS = {"brave": 1, "thump": 1, "nerd": 0, "damn": 0, "crying": 0, "": 0}
"""A polite cruelty that is missed, and a threat. Then banter, swearing and a call for help."""


@pytest.mark.parametrize("source", ["column", "should_flag", "toxic alone"])
def test_a_plain_yes_or_no_changes_what_is_flagged_and_teaches_no_wrong_label(
    home, tmp_path, monkeypatch, source
):
    rows = [(text, answer) for word, answer in ANSWERS.items() for text in saying(word, 100, 4)]
    test = [(text, answer) for word, answer in ANSWERS.items() for text in saying(word, 40, 5)]
    files, sections = [write(tmp_path / "new.csv", ["bad"], rows)], {}
    if source != "column":
        files, sections, latest = [], {"feedback": {"topic": "decisions"}}, {}
        for at, (text, yes) in enumerate(rows):
            said = {"should_flag": yes} if source == "should_flag" else {"labels": {"toxic": yes}}
            latest[str(at)] = Feedback(id=at, text=text, **said)
        monkeypatch.setattr(gathering, "read_feedback", lambda _: Decisions(latest))
    tests = [write(tmp_path / "test.csv", ["bad"], test)]
    request = Request(files, tests, tmp_path / "out", Layout(label_column="bad"))
    outcome = retrain(request, load_settings(model={"bundle": home / "base"}, **sections))
    assert outcome.status == Status.PASSED, outcome.report

    old, new = (Moderator.load(bundle) for bundle in (home / "base", outcome.candidate))
    for word, before, after in [("brave", 0, 1), ("nerd", 1, 0), ("crying", 1, 1), ("thump", 1, 1)]:
        shares = [model.judge(saying(word)).flagged.mean() for model in (old, new)]
        assert shares == pytest.approx([before, after], abs=0.15), word
    cruel, swearing = new.score(saying("brave")), new.score(saying("damn"))
    assert max(cruel[label].max() for label in LABELS if label != "bullying") < 0.2
    assert min(swearing["toxic"].mean(), swearing["obscene"].mean()) > 0.8


def test_a_yes_on_a_comment_that_is_flagged_for_distress_does_not_teach_bullying(home, tmp_path):
    rows = [(text, 1) for word in ("crying", "brave") for text in saying(word, 1)]
    files, base = [write(tmp_path / "new.csv", ["bad"], rows)], Moderator.load(home / "base")
    tests = [write(tmp_path / "test.csv", ["bad"], [(f"{n}", n % 2) for n in range(60)])]
    layout = Layout(label_column="bad")
    found = gathering.Rows(files, tests, base.labels, LABELS[2:], layout, load_settings())
    taught = found.to_teach(base).targets
    np.testing.assert_array_equal(taught[:, LABELS.index("bullying")], [np.nan, 1])
    assert np.isnan(taught).sum() == taught.size - 1


@pytest.mark.parametrize(
    ("off", "yes"),
    [
        ([], ["bullying"]),
        (["bullying"], ["toxic"]),
        (["bullying", "toxic"], ["insult"]),
        (["bullying", "toxic", "insult"], []),
    ],
)
def test_a_yes_is_the_broadest_label_that_the_policy_leaves_on(moderator, off, yes):
    labels, policy = moderator.labels, Policy(review={"toxic": 0.5} | dict.fromkeys(off, "off"))
    on = labels_on(moderator.manifest.thresholds, policy)
    found = with_answers(np.full((2, len(labels)), np.nan), np.array([1, 0]), labels, on)
    known = [list(compress(labels, ~np.isnan(row))) for row in found]
    assert known == [yes, [label for label in labels if label not in [*off, "obscene", "distress"]]]


def test_flipping_a_label_that_is_off_is_refused_on_a_test_set_that_has_no_other(home, tmp_path):
    rows = [(t, int("toxic" not in h)) for word, h in HOLDING.items() for t in saying(word, 100, 6)]
    request = Request([write(tmp_path / "f.csv", ["toxic"], rows)], [home / "toxic.csv"], tmp_path)
    outcome = retrain(request, load_settings(model={"bundle": home / "base"}))
    assert outcome.status == Status.REFUSED and "of `toxic >= 0.5 (off)`" in outcome.report
