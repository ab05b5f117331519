import csv
import json
import shutil
import tomllib
from random import Random

import numpy as np
import pytest

from hushwire import HushwireError, Moderator
from hushwire.bundle.bundle import Bundle
from hushwire_export import word_table
from hushwire_export.export import export
from hushwire_export.run import read_run
from hushwire_trainer.data.corpora import read_corpus
from hushwire_trainer.data.dataset import assemble
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.evaluation.report import evaluate
from hushwire_trainer.recipe import Lessons, read_recipe
from hushwire_trainer.teaching.lessons import with_lessons
from hushwire_trainer.teaching.teach import teach
from hushwire_trainer.train import train

PLAIN = ["the", "page", "needs", "more", "sources", "and", "you", "are", "right", "about"]
PLAIN += ["people", "from", "canadian", "towns"]
RUDE = ["numpty", "pillock", "wazzock"]
RECIPE = """
name = "tiny"
labels = ["rude", "menace"]
default_preset = "quick"
vocabulary = { vectors = "own", width = 8, extra = "hints", learned = 3 }
vectors = { hints = "hints.vec", own = "words.vec" }
lessons = { path = "lessons.csv", credit = "Model-labelled." }
copies = { identity_swapped = 20, harmless_mentions = 20, buried = 20, joined = 20 }
[[corpora]]
paths = ["comments.csv"]
credit = "Made up."
hold_out = 0.3
[[corpora]]
paths = ["marked.csv"]
spans_column = "spans"
natural = false
[members.net]
model = "network"
network = { encoder = "cnn", units = 8, output = "sigmoid", epochs = 20, learning_rate = 0.02 }
[members.table]
model = "word_table"
teachers = ["net"]
[presets.quick]
cascade = [{ members = ["table"] }]
members = ["net"]
[presets.both]
members = ["net", "table"]
"""


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("recipe"), Random(0)
    rows, marked = [("text", "rude", "menace")], [("text", "spans")]
    for row in range(1000):
        rude, menace = row % 4 == 0, row % 8 == 0
        words = random.choices(PLAIN, k=7) + [random.choice(RUDE)] * rude + ["thump"] * menace
        rows.append(
            (" ".join(random.sample(words, len(words))), int(rude), int(menace) if row % 3 else "")
        )
    for _ in range(60):
        word = random.choice(RUDE)
        marked.append((" ".join([word, *random.choices(PLAIN, k=6)]), list(range(len(word)))))
    write_csv(folder / "comments.csv", rows + rows[1:200])
    write_csv(folder / "marked.csv", marked)
    vectors = [
        " ".join([w, *(f"{random.gauss():.3f}" for _ in range(12))])
        for w in [*PLAIN, *RUDE, "thump"]
    ]
    (folder / "words.vec").write_text("\n".join(vectors))
    (folder / "hints.vec").write_text("numpty 2 0\nthump 0 2")
    write_csv(folder / "lessons.csv", [("text", "rude"), ("what a pillock", 0.9)])
    (folder / "recipe.toml").write_text(RECIPE)
    train(read_recipe(folder / "recipe.toml", None, {}), folder / "run")
    export(folder / "run", folder / "bundle")
    return folder


@pytest.mark.parametrize("preset", ["quick", "both"])
def test_a_recipe_becomes_a_bundle_with_its_own_labels(folder, preset):
    moderator = Moderator.load(folder / "bundle", preset=preset)
    text = "you are right about the w4zz0ck and more"
    rude, menacing, plain = moderator.check_all([text, "thump you numpty", "the page needs more"])
    assert (rude.labels, menacing.labels, plain.labels) == (["rude"], ["rude", "menace"], [])
    assert [text[start:end] for start, end in rude.spans] == ["w4zz0ck"]


def test_a_bundle_has_a_card_and_none_of_the_comments(folder):
    card = (folder / "bundle" / "MODEL_CARD.md").read_text()
    assert "Made up." in card and "table, then net" in card and "| origin " in card
    _, held_out = read_run(folder / "run")
    assert len(held_out.texts) == len(set(held_out.texts))
    stored = b"".join(file.read_bytes() for file in (folder / "bundle").iterdir())
    assert not any(text.encode() in stored for text in held_out.texts)


def test_extra_and_learned_vectors_follow_each_words_own_and_lessons_are_credited(folder):
    bundle = Bundle(folder / "bundle")
    ids = [bundle.store.get("vocabulary").words.index(word) for word in ("numpty", "thump", "page")]
    extra, learned = np.hsplit(bundle.store.get("vectors").rows(np.array(ids))[:, 8:], [2])
    assert learned.shape == (3, 3) and np.abs(learned[:2]).max() > 0.1
    np.testing.assert_allclose(extra, [[2, 0], [0, 2], [0, 0]], atol=0.05)
    assert bundle.manifest.training_data[-1].credit == "Model-labelled."


def test_lessons_move_labels_and_add_rows_but_never_a_held_out_one(tmp_path):
    rows = [("text", "rude", "menace"), ("OLD  row", 0.5, 0.25), ("new", 0.75, ""), ("Held", 1, 1)]
    write_csv(tmp_path / "lessons.csv", rows)
    targets = np.array([[1, np.nan], [0, 0]], np.float32)
    examples = Examples(["old row", "other"], ("rude", "menace"), targets, np.ones(2, np.float32))
    lessons = Lessons(path=tmp_path / "lessons.csv", share=0.5, weight=0.25)
    taught, source = with_lessons(examples, lessons, ["held"])
    assert (taught.texts, source.rows) == (["old row", "other", "new"], 2)
    np.testing.assert_array_equal(taught.targets, [[0.75, 0.25], [0, 0], [0.75, np.nan]])
    assert taught.weights.tolist() == [1, 1, 0.25]


def test_an_earlier_bundle_teaches_the_rows_that_know_its_first_label(folder, tmp_path):
    teacher = f'path = "{tmp_path}/own.csv", teacher = {{ bundle = "bundle", labels = ["menace"] }}'
    (tmp_path / "recipe.toml").write_text(RECIPE.replace('path = "lessons.csv"', teacher))
    recipe = read_recipe(tmp_path / "recipe.toml", folder, {})
    teach(recipe)
    lessons, training = read_corpus([tmp_path / "own.csv"], ["menace"]), assemble(recipe).training
    assert len(lessons.texts) == training.knows("menace").sum() < len(training.texts)
    assert (lessons.targets[:, 0] > 0.5).tolist() == ["thump" in text for text in lessons.texts]


def test_a_second_start_refits_only_what_changed(folder, tmp_path, capsys):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    (tmp_path / "recipe.toml").write_text(RECIPE.replace('teachers = ["net"]', ""))
    train(read_recipe(tmp_path / "recipe.toml", folder, {}), run)
    said = capsys.readouterr().err
    assert "net: kept" in said and "table: fitted" in said


def test_export_refuses_a_member_that_changed_and_leaves_nothing(folder, tmp_path, monkeypatch):
    convert = word_table.convert

    def faulty(part, store, draft):
        converted = convert(part, store, draft)
        arrays = dict(np.load(draft / converted.files["arrays"]))
        np.savez(draft / converted.files["arrays"], **arrays | {"table": arrays["table"] * 1.05})
        return converted

    monkeypatch.setattr(word_table, "convert", faulty)
    with pytest.raises(HushwireError, match='member "table" scores differently once exported'):
        export(folder / "run", tmp_path / "bundle")
    assert not list(tmp_path.iterdir())


def test_a_bundle_is_never_overwritten_and_the_same_run_gives_the_same_version(folder, tmp_path):
    with pytest.raises(HushwireError, match="never changed"):
        export(folder / "run", folder / "bundle")
    first = json.loads((folder / "bundle" / "manifest.json").read_bytes())
    assert export(folder / "run", tmp_path / "again").version == first["version"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hold_out", "holdout", "corpora.0.holdout: unknown key"),
        ('members = ["net"]', 'members = ["gru"]', 'presets.quick: there is no member "gru"'),
        ('teachers = ["net"]', 'teachers = ["table"]', 'no earlier member "table"'),
        (', own = "words.vec"', "", "Add --vectors own=PATH"),
        ("comments.csv", "lost.csv", "lost.csv does not exist"),
        ("lessons.csv", "gone.csv", "gone.csv does not exist"),
        ('name = "tiny"', "name = tiny", "is not a TOML file"),
        ('"word_table"', '"forest"', "forest"),
        ("hold_out = 0.3", "hold_out = 0.002", "At least 5 of each"),
    ],
)
def test_a_bad_recipe_names_its_cause_before_any_training(folder, tmp_path, old, new, message):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(HushwireError, match=message):
        train(read_recipe(tmp_path / "recipe.toml", folder, {}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_thresholds_that_evaluate_prints_do_what_they_say(folder):
    moderator = Moderator.load(folder / "bundle", preset="both")
    corpus = read_corpus([folder / "comments.csv"], moderator.labels)
    summary, by_label, _, precise, thrifty = evaluate(moderator, corpus, None, 0.9, 0.1)
    assert "are abusive" in summary and "roc_auc" in by_label

    def flagged(settings):
        judge = Moderator.load(folder / "bundle", preset="both", **tomllib.loads(settings))
        return judge.judge(corpus.texts).crossed

    assert 0.9 <= corpus.targets[flagged(precise)[:, 0], 0].mean() < 0.92
    assert 0.09 < flagged(thrifty).any(axis=1).mean() <= 0.1
    assert "2.0% are abusive as weighted" in next(evaluate(moderator, corpus, 0.02))
