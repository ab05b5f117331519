import numpy as np
import pytest

from hushwire import HushwireError
from hushwire_trainer.data.corpora import read_corpus
from hushwire_trainer.data.dataset import assemble
from hushwire_trainer.data.examples import text_hash
from hushwire_trainer.recipe import read_recipe

RECIPE = """
name = "tiny"
labels = ["toxic", "bullying"]
labelled = { path = "labelled.csv", weight = 3 }
members.table.model = "word_table"
[[corpora]]
paths = ["natural.csv"]
hold_out = 0.5
[[corpora]]
paths = ["written.csv"]
model_written = true
natural = false
[[corpora]]
paths = ["chat.csv"]
unlabelled = true
where = { thread = "*[02468]" }
hold_out = 0
"""


def test_a_column_may_list_the_names_that_hold_and_a_name_that_no_row_has_is_unknown(tmp_path):
    path = tmp_path / "written.csv"
    path.write_text('kind,Labels,text\nx,bullying threat,a\nx,,b\nx,"Threat, spam",c\n')
    found = read_corpus([path], ["toxic", "bullying", "threat"]).targets
    np.testing.assert_array_equal(found, [[np.nan, 1, 1], [np.nan, 0, 0], [np.nan, 0, 1]])
    harmless = read_corpus([path], ["toxic", "threat"], where={"labels": ""}).targets
    np.testing.assert_array_equal(harmless, [[np.nan, 0]])
    with pytest.raises(HushwireError, match="names none of: toxic"):
        read_corpus([path], ["toxic"])


def test_labels_by_hash_overrule_and_fill_in_the_rows_of_any_corpus(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "natural.csv").write_text(
        "text,toxic\n" + "".join(f"n{n},{n % 2}\n" for n in range(60))
    )
    (data / "chat.csv").write_text("thread,text\nt2,Go  AWAY\nt12,hello\nt21,for testing\n")
    written = (f"w{n},{'bullying' * (n % 2)}\n" for n in range(30))
    (tmp_path / "written.csv").write_text("text,labels\n" + "".join(written))
    hashes = [f"{text_hash(text)},bullying\n" for text in ("go away", "for testing")]
    (tmp_path / "labelled.csv").write_text("hash,labels\n" + "".join(hashes))
    (tmp_path / "recipe.toml").write_text(RECIPE)

    dataset = assemble(read_recipe(tmp_path / "recipe.toml", data, {}))
    rows = dataset.training
    at = rows.texts.index("Go  AWAY")
    np.testing.assert_array_equal([*rows.targets[at], rows.weights[at]], [np.nan, 1, 3])
    assert set(rows.texts) - set(rows.labelled().texts) == {"hello"}
    assert "for testing" not in rows.texts
    assert [(s.rows, s.model_written) for s in dataset.sources[1:]] == [
        (30, True), (2, False), (1, False)
    ]  # fmt: skip
