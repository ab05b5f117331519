import gzip

import numpy as np
import pandas as pd
import pytest

from hushwire.errors import HushwireError
from hushwire_trainer.data.corpora import read_corpus

FRAME = pd.DataFrame({"comment_text": ['a "b",\nc', "NA", "d"], "Toxic": [1, 0.25, None]})
WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "parquet": FRAME.to_parquet,
}


def write(folder, content, name="comments.csv"):
    (folder / name).write_text(content)
    return folder / name


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_rows(tmp_path, kind, gzipped):
    WRITERS[kind](path := tmp_path / f"comments.{kind}")
    if gzipped:
        content = gzip.compress(path.read_bytes())
        (path := tmp_path / f"comments.{kind}.gz").write_bytes(content)
    corpus = read_corpus([path], ["toxic"])
    assert (corpus.texts, corpus.targets.tolist()) == (['a "b",\nc', "NA"], [[1], [0.25]])


def test_labels_in_every_spelling(tmp_path):
    cells = ["1", "0.0", "TRUE", " false ", "yes", "0.75", '"0,5"', "25%"]
    path = write(tmp_path, "text,toxic\n" + "".join(f"hi,{cell}\n" for cell in cells))
    assert read_corpus([path], ["toxic"]).targets[:, 0].tolist() == [1, 0, 1, 0, 1, 0.75, 0.5, 0.25]


def test_files_join_and_a_label_that_one_lacks_is_unknown_there(tmp_path):
    first = write(tmp_path, "text,toxic,threat,source\na,1,,x\n")
    second = write(tmp_path, "source,body,threat\ny,b,1\n", "more.csv")
    corpus = read_corpus([first, second, first], ["toxic", "threat"], extra=["source"])
    np.testing.assert_equal(corpus.targets, [[1, np.nan], [np.nan, 1]])
    assert corpus.extra == {"source": ["x", "y"]}


def test_dropped_rows_are_counted_aloud(tmp_path, capsys):
    path = write(tmp_path, "text,label,natural\na,1,1.0\nb,0,0\n ,0,1\nc,,1\nd,,true\ne,0,\n")
    corpus = read_corpus([path], ["toxic"], columns={"toxic": "label"}, where={"natural": "1"})
    assert corpus.texts == ["a"]
    counts = "kept 1 rows and dropped 2 not natural=1, 1 without text, 2 without a label"
    assert counts in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,label\na,1\n", 'no column "toxic". It has: text, label'),
        ("words,toxic\na,1\n", "no column named text"),
        ("text,toxic\na,1\nb,-1\n", "row 3: 'toxic' is '-1'"),
        ("text,toxic\na,rude\n", "row 2: 'toxic' is 'rude'"),
        ("text,toxic\na,\n", "no labelled comments: 1 without a label"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, content, cause):
    with pytest.raises(HushwireError, match=rf"comments\.csv.*{cause}"):
        read_corpus([write(tmp_path, content)], ["toxic"])


@pytest.mark.parametrize(("column", "dot"), [("toxicity", ".0"), ("attack", "")])
def test_the_papers_two_files_are_joined_by_majority(tmp_path, column, dot):
    rows = f"1{dot}\t`Hi`NEWLINE_TOKENTAB_TOKENyou\n2{dot}\ttied\n3{dot}\tunrated\n"
    comments = write(tmp_path, f"rev_id\tcomment\n{rows}", f"{column}_annotated_comments.tsv")
    with pytest.raises(HushwireError, match=f"{column}_annotations.tsv, which is not beside it"):
        read_corpus([comments], ["toxic"])
    ballots = [(1, 1), (2, 1), (1, 0), (2, 0), (1, 1)]
    rows = "".join(f"{revision}{dot}\t7\t{vote}\n" for revision, vote in ballots)
    votes = write(tmp_path, f"rev_id\tworker_id\t{column}\n{rows}", f"{column}_annotations.tsv")
    for paths in [tmp_path], [comments], [votes], [comments, votes]:
        corpus = read_corpus(paths, ["toxic"])
        assert (corpus.texts, corpus.targets.tolist()) == (['"Hi"\n\tyou', "tied"], [[1], [0]])


def test_an_ordinary_table_may_be_named_like_the_papers(tmp_path):
    path = write(tmp_path, "text,toxic\na,1\n", "my_annotated_comments.csv")
    assert read_corpus([path], ["toxic"]).texts == ["a"]
