import csv
import json
import shutil
from contextlib import closing
from random import Random
from uuid import uuid4

import numpy as np
import pytest
from typer.testing import CliRunner

from hushwire import HushwireError, Moderator
from hushwire.bundle import pointer
from hushwire.cli import build_app
from hushwire.settings import load_settings
from hushwire.stream.feedback import Feedback, FeedbackWriter
from hushwire_export.export import export
from hushwire_trainer import train as training
from hushwire_trainer.recipe import read_recipe
from hushwire_trainer.retraining import retrain as retraining
from hushwire_trainer.retraining.retrain import Request, Status, retrain
from hushwire_trainer.retraining.rows import Layout, Rows

PLAIN = [f"{a}{b}" for a in ("bal", "dor", "fen", "mig", "tup") for b in ("a", "et", "on", "us")]
RUDE, SLANG = ["numpty", "pillock", "wazzock"], "turnip"
LABELS = ("rude", "menace")
RECIPE = """
name = "tiny"
labels = ["rude", "menace"]
vocabulary = { vectors = "own", width = 16 }
vectors = { own = "words.vec" }
weaknesses = ["It knows few words."]
corpora = [{ paths = ["corpus.csv"], credit = "Made up.", hold_out = 0.3 }]
members.table = { model = "word_table" }
presets.fast = { members = ["table"] }
"""
NETWORK = """
presets.best = { cascade = [{ members = ["table"] }], members = ["net"] }
[members.net]
model = "network"
network = { encoder = "cnn", units = 16, output = "sigmoid", epochs = 6, learning_rate = 0.02 }
"""


def comments(seed, count, rude=RUDE, harmless=()):
    random = Random(seed)
    for row in range(count):
        is_rude, menace = row % 3 == 0, row % 12 == 0
        words = random.choices([*PLAIN, *harmless], k=random.randint(5, 14))
        words += [random.choice(rude)] * is_rude + ["thump"] * menace
        yield f"{seed}-{row}", " ".join(random.sample(words, len(words))), +is_rude, +menace


def write(path, rows, header=("id", "text", *LABELS)):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *(row[: len(header)] for row in rows)])
    return path


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A bundle to which a word is harmless, and a site where that word has become an insult."""
    home, random = tmp_path_factory.mktemp("retrain"), Random(0)
    write(home / "corpus.csv", [*comments(0, 1200), *comments(1, 25, harmless=[SLANG])])
    words = [*PLAIN, *RUDE, SLANG, "thump"]
    vectors = (" ".join([w, *(f"{random.gauss():.3f}" for _ in range(24))]) for w in words)
    (home / "words.vec").write_text("\n".join(vectors))
    (home / "recipe.toml").write_text(RECIPE + NETWORK)
    training.train(read_recipe(home / "recipe.toml", None, {}), home / "run")
    export(home / "run", home / "base")
    (home / "recipe.toml").write_text(RECIPE)
    training.train(read_recipe(home / "recipe.toml", None, {}), home / "run")
    export(home / "run", home / "table")
    # By chance, a common word turns up only beside the insult. Rehearsal keeps it harmless.
    new = [
        (at, text.replace("bala", "dora").replace(SLANG, f"bala {SLANG}"), rude)
        for at, text, rude, _ in comments(2, 600, [SLANG])
    ]
    write(home / "new.csv", new, ("id", "text", "rude"))
    write(home / "test.csv", comments(3, 600, [*RUDE, SLANG]))
    return home


def pointing(tmp_path, bundle):
    pointer.write(tmp_path / "current", [bundle])
    return tmp_path / "current"


def run(home, current, *files, **options):
    request = Request(files, [home / "test.csv"], current.parent / "out", promote=True, **options)
    return retrain(request, load_settings(model={"bundle": current}))


def command(home, current, file):
    line = ["retrain", file, "--test", home / "test.csv", "--out", current.parent / "out"]
    line += ["--bundle", current, "--promote", "--report", current.parent / "report.md"]
    return CliRunner().invoke(build_app(), list(map(str, line)), catch_exceptions=False)


def test_adapting_learns_a_new_insult_keeps_the_rest_and_promotes(home, tmp_path):
    current = pointing(tmp_path, home / "base")
    result = command(home, current, home / "new.csv")
    assert result.exit_code == 0 and result.stdout.startswith("# Promoted")
    assert result.stdout == (tmp_path / "report.md").read_text()
    base, adapted = pointer.history(current)
    assert {path.name for path in adapted.parent.iterdir()} == {adapted.name, f"{adapted.name}.md"}

    _, texts, *truth = zip(*comments(4, 300), strict=True)
    slang = [text for _, text, rude, menace in comments(5, 200, [f"bala {SLANG}"]) if rude > menace]
    drifts = {}
    for member in ("table", "net"):
        old, new = (Moderator.load(b, ensemble={"members": [member]}) for b in (base, adapted))
        assert old.judge(slang).crossed[:, 0].mean() < 0.3 < 0.6 < new.judge(slang).flagged.mean()
        # The new rows have none of the old insults, and say nothing of menace.
        assert (new.judge(texts).crossed == np.transpose(truth)).mean(axis=0).min() > 0.95
        drifts[member] = np.abs(new.score(texts).matrix - old.score(texts).matrix).mean(axis=0)
    assert drifts["table"].max() < 0.01 and drifts["net"][1] < 0.02
    card = (adapted / "MODEL_CARD.md").read_text()
    for fact in ("Made up.", "new.csv", "It knows few words.", f"Adapted from {old.model}"):
        assert card.count(fact) == 1

    again = command(home, current, home / "new.csv")
    assert again.exit_code == 4 and pointer.history(current) == [base, adapted]


def test_a_candidate_trained_on_flipped_labels_is_refused(home, tmp_path):
    flipped = [(at, text, 1 - rude) for at, text, rude, _ in comments(2, 1500)]
    current = pointing(tmp_path, home / "table")
    result = command(home, current, write(tmp_path / "f.csv", flipped, ("id", "text", "rude")))
    assert result.exit_code == 3 and pointer.history(current) == [home / "table"]
    assert "# Refused" in result.stdout and "- precision of `flagged`" in result.stdout


def test_a_nightly_job_starts_again_from_the_bundle_that_it_first_adapted(home, tmp_path):
    current, file = pointing(tmp_path, home / "table"), tmp_path / "new.csv"
    first = run(home, current, shutil.copy(home / "new.csv", file))
    with file.open("a") as grown:
        grown.write(f"late,{SLANG} bala,1\n")
    second = run(home, current, file)
    assert pointer.history(current)[1:] == [first.candidate, second.candidate]
    lineages = [json.loads((o.candidate / "lineage.json").read_text()) for o in (first, second)]
    assert lineages[0]["base"] == lineages[1]["base"] == Moderator.load(home / "table").model


def test_a_rollback_during_training_is_not_overruled(home, tmp_path, monkeypatch):
    current, adapt = pointing(tmp_path, home / "table"), retraining.adapt

    def meanwhile(*arguments):
        pointer.write(current, [home / "base"])
        adapt(*arguments)

    monkeypatch.setattr(retraining, "adapt", meanwhile)
    with pytest.raises(HushwireError, match="moved while"):
        run(home, current, home / "new.csv")
    assert pointer.history(current) == [home / "base"]


@pytest.fixture
def with_topic(broker):
    def fill(*records, **sections):
        kafka, feedback = {"bootstrap_servers": broker.address}, {"topic": uuid4().hex}
        settings = load_settings(kafka=kafka, feedback=feedback, **sections)
        with closing(FeedbackWriter(settings)) as writer:
            writer.write(*records)
        return settings

    return fill


def test_deleted_replaced_and_test_rows_stay_out_of_training(home, tmp_path, with_topic):
    test_id, test_text, *_ = next(comments(3, 1, [*RUDE, SLANG]))
    filed = [("1", "kept"), ("2.0", "deleted"), (" 3", "overruled"), ("4", f" {test_text.upper()}")]
    settings = with_topic(
        Feedback(id="2", deleted=True),
        Feedback(id="3-1", deleted=True),
        Feedback(id="3", text="<b>decided</b>", labels={"menace": 1, "spam": 1}),
        Feedback(id="5", text="of another model", labels={"spam": 1}),
        Feedback(id=test_id, text="a test row, edited", labels={"rude": 1}),
        model={"text_format": "html"},
    )
    file = write(tmp_path / "own.csv", [(*row, 0) for row in filed], ("ID", "text", "rude"))
    rows = Rows([file], [home / "test.csv"], LABELS, LABELS, Layout(), settings)
    assert ["".join(filter(str.isalpha, t)) for t in rows.training.texts] == ["kept", "decided"]
    np.testing.assert_array_equal(rows.training.targets, [[0, np.nan], [np.nan, 1]])
    assert len(rows.test.texts) == 599
    assert "Left out 2 rows: deleted." in rows.notes


def test_a_recipe_gains_the_new_rows_and_loses_deleted_and_test_rows(
    home, tmp_path, with_topic, monkeypatch
):
    corpus, assemble, seen = list(comments(0, 1200)), training.assemble, set()

    def watched(*arguments):
        dataset = assemble(*arguments)
        seen.update(dataset.training.texts, dataset.held_out.texts)
        return dataset

    monkeypatch.setattr(training, "assemble", watched)
    settings = with_topic(Feedback(id="0-0", deleted=True), model={"bundle": home / "table"})
    tests = [home / "test.csv", write(tmp_path / "overlap.csv", corpus[1:3])]
    recipe = read_recipe(home / "recipe.toml", None, {})
    outcome = retrain(Request([home / "new.csv"], tests, tmp_path, recipe=recipe), settings)
    assert [text in seen for _, text, *_ in corpus[:4]] == [False, False, False, True]
    assert outcome.status == Status.PASSED
    assert Moderator.load(outcome.candidate).check(f"bala {SLANG} doret").flagged


def test_what_cannot_work_is_refused_before_any_training(home, tmp_path):
    recipe = read_recipe(home / "recipe.toml", None, {}).model_copy(update={"labels": ("rude",)})
    fields = {"files": [home / "new.csv"], "tests": [home / "test.csv"], "out": tmp_path / "out"}
    for change, message in [
        ({"promote": True}, "needs a pointer"),
        ({"files": []}, "nothing to learn from"),
        ({"recipe": recipe}, "needs every label"),
        ({"tests": [write(tmp_path / "few.csv", comments(3, 60))]}, "20 abusive and 40 clean"),
    ]:
        with pytest.raises(HushwireError, match=message):
            retrain(Request(**fields | change), load_settings(model={"bundle": home / "table"}))
    assert not list(tmp_path.glob("out/*"))
