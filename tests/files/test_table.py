import csv
import gzip
import io
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwire.errors import HushwireError
from hushwire.files import delimited
from hushwire.files import input as reading
from hushwire.files.table import ReadOptions, open_table

TEXTS = ["Thanks, that helped", "NA", "null", 'Café; "hi"\nsecond line', "text", "007"]
ROWS = [["id", "text", "votes"], *([str(n), text, "1.10"] for n, text in enumerate(TEXTS))]


def spelled(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


def parquet(columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def texts_of(path, **options):
    with open_table(
        path, ReadOptions.from_flags(*map(options.get, ReadOptions.model_fields))
    ) as table:
        column = table.text_column()
        return [text for batch in table for text in batch.texts(column)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="comments.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return texts_of(path, **options)

    return read


CLEAN = spelled()
JSONL = "".join(json.dumps({"id": 1, "text": text}) + "\n" for text in TEXTS)
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": spelled(delimiter=";"),
    "tabs": spelled(delimiter="\t"),
    "pipes": spelled(delimiter="|"),
    "all quoted": spelled(quoting=csv.QUOTE_ALL),
    "mark and CRLF": "\ufeff" + spelled(lineterminator="\r\n"),
    "CR": spelled(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "no final line break": CLEAN.rstrip(),
    "title": "Forum export\n" + CLEAN,
    "padded title": "Forum export,,\n,,\n" + CLEAN,
    "title that names a column": "Comment\n\n" + CLEAN,
    "title with commas": "Exported on Monday, 4 March, by the forum\n" + CLEAN,
    "title with another separator": "Comments, March\n" + spelled(delimiter=";"),
    "details": "Site,Example\nRows,6\n\n" + CLEAN,
    "group names": "Comment details,,Counts\n" + CLEAN,
    "Excel's hint": "sep=;\n" + spelled(delimiter=";"),
    "empty rows": "\n" + spelled([*ROWS[:3], [], ["", "", ""], ["  "], *ROWS[3:], [], ["", ""]]),
    "untidy header": CLEAN.replace("id,text,", "ID, Text ,", 1),
    "spaces": "".join(", ".join(spelled([[cell]])[:-1] for cell in row) + "\n" for row in ROWS),
    "trailing separator": spelled([[*row, ""] for row in ROWS]),
    "trailing separator below the header": spelled([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "trailing separator in some rows": spelled([[*r, ""][: 4 - n % 2] for n, r in enumerate(ROWS)]),
    "wide empty rows": spelled([*ROWS[:2], [""] * 9, [" "] * 5, *ROWS[2:], [""] * 9]),
    "row index": spelled([["", "text"], *(row[:2] for row in ROWS[1:])]),
    "one column": spelled([row[1:2] for row in ROWS]),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("name", ["comments.CSV", "export"])
@pytest.mark.parametrize("way", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, way, name):
    assert read(AS_SAVED[way], name) == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        JSONL.encode(),
        gzip.compress(JSONL.encode(), mtime=0),
        parquet({"Body": TEXTS}),
    ],
    ids=["csv", "jsonl", "gzip", "parquet"],
)
def test_a_pipe_is_recognised_by_its_content(monkeypatch, content):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Pipe(content))))
    assert texts_of("-") == TEXTS


@pytest.mark.parametrize(
    "lines",
    [
        ["message", "second"],
        ["hello, message", "well, well", "plain"],
        ["Yes, please", "No, thanks"],
        ['"unclosed', "{not json}", "a\u2028b\x0cc"],
    ],
)
def test_plain_lines_are_not_taken_for_a_table(read, lines):
    assert read("\r\n".join(lines), "comments.txt") == lines


def test_a_comment_that_reads_like_a_column_name_is_no_header(read):
    with pytest.raises(HushwireError, match="It has: id, tweet"):
        read("id,tweet\n1,hello\n2,comment\n3,bye\n")


def test_quotes_in_unquoted_tab_separated_text_are_only_characters(read):
    texts = ['"Hello" she said', '"never closed', "plain", 'closed here"', '"at the end']
    rows = "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert read("id\ttext\n" + rows, "comments.tsv") == texts


def test_one_column_with_bare_commas_is_whole(read):
    assert read('text\nYes, please\n5" nail\n') == ["Yes, please", '5" nail']


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("id,post\n1,hi\n", "a.csv", "It has: id, post. Choose one with --text-column"),
        ("id,post\n1,hi\n", "a", "--text-column.*--format lines"),
        ("body,message\na,b\n", "a.csv", "more than one.*body, message.*--text-column"),
        ("text,text\na,b\n", "a.csv", "Rename"),
        ("a,b;c\n1,2;3\n", "a.csv", "--separator"),
        ("id,text\n1,hi\n2,well, you idiot\n", "a.csv", "row 3 has 3 cells"),
        ("id,text\n1,broken\nin two\n2,hi\n", "a.csv", "row 3 has 1 cell"),
        ("id,text\n1,hi\n,,,,\nalone\n2,b,c\n3,d\n", "a.csv", "row 4 has 1 cell"),
        ('id,text\n1,"open\n2,swallowed\n', "a.csv", "row 2 opens a quote"),
        ('id,text\n1,"open\n2,"swallowed"\n', "a.csv", "row 2 has a stray quote"),
        ("text\nok\ncafé\n".encode("cp1252"), "a.csv", "line 3 is not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16"), "a.csv", r"--encoding utf-16\."),
        ("plain\n".encode("utf-16-le"), "a.txt", "--encoding utf-16-le"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "a.csv.gz", "damaged gzip"),
        (b"PK\x03\x04...", "a.xlsx", "workbook"),
        (parquet({"text": TEXTS})[:-9], "a.parquet", "damaged"),
        (parquet({"text": [["a"]]}), "a.parquet", "not text"),
        ('[\n{"text": "a"}\n]', "a.json", "one JSON array"),
        ('{"text": "a"}\n\n{"text": "b\n', "a.jsonl", "line 3 is not a JSON object"),
        ('{"text": "a"}\n' * 1500 + "null\n", "a.jsonl", "line 1501"),
        ('{"text": "a"}\n' * 1500 + '{"Text": "b"}\n', "a.jsonl", "line 1501 spells"),
        ('{"text": {"en": "a"}}\n', "a.jsonl", "line 1: 'text' holds"),
        ('{"text": "a"}\n' * 1500 + '{"a":' * 200_000 + "1" + "}" * 200_000, "a.jsonl", "deeply"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_the_cause(read, content, name, message):
    with pytest.raises(HushwireError, match=message):
        read(content, name)


def test_the_flags_settle_what_the_file_does_not(read):
    assert read(CLEAN.encode("cp1252"), encoding="cp1252") == TEXTS
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == TEXTS
    assert read("a,b;c\n1,2;3\n", separator=";", text_column="C") == ["3"]
    assert read("id,text\n1,hi\n", format="lines") == ["id,text", "1,hi"]
    with pytest.raises(HushwireError, match="--encoding: 'klingon' is unknown"):
        read(CLEAN, encoding="klingon")


def test_skipped_rows_are_counted_and_the_rest_keep_their_numbers(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text('Title\n\nid,text\n1,"two\nlines"\n\n,\n2,\n')
    with open_table(path) as table:
        (batch,) = table
    assert (batch.rows.tolist(), batch.texts("text")) == ([4, 7], ["two\nlines", ""])
    report = capsys.readouterr().err
    assert "1 title row" in report
    assert "3 empty rows" in report


def test_json_may_hold_cut_emoji_and_nan_and_keeps_the_digits_of_numbers(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(
        '{"text": "cut \\ud83d", "n": 1.10}\n'
        '{"text": "\\ude00\\ud83d\\ude00 \\\\ud83d NaN", "n": 12345678901234567890123}\n'
        '{"text": null, "n": true}\n{"text": 5, "n": NaN}\n'
    )
    with open_table(path) as table:
        (batch,) = table
    assert batch.texts("text") == ["cut \ud83d", "\ude00😀 \\ud83d NaN", "", "5"]
    assert batch.cells("n") == ["1.10", "12345678901234567890123", "true", "NaN"]


@pytest.mark.parametrize("line", ["ok", '{"text": "ok"}'])
def test_very_short_rows_still_come_in_small_batches(tmp_path, line):
    (tmp_path / "a").write_text(f"{line}\n" * 20_000)
    with open_table(tmp_path / "a") as table:
        batches = [batch.texts("text") for batch in table]
    assert max(map(len, batches)) < 10_000
    assert [text for batch in batches for text in batch] == ["ok"] * 20_000


def test_a_comment_may_be_longer_than_a_block(read):
    long = 'a "long", long\nline ' * 100_000
    assert read(spelled([["id", "text"], ["1", long], ["2", "short"]])) == [long, "short"]


def test_an_endless_row_is_refused_before_it_fills_memory(read, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 64)
    monkeypatch.setattr(reading, "MAX_ROW_BYTES", 1000)
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 1000)
    with pytest.raises(HushwireError, match="line 2 is longer"):
        read("a\n" + "x" * 5000, "a.txt")
    with pytest.raises(HushwireError, match="row 2 opens a quote that runs past"):
        read('id,text\n1,"' + "x\n" * 5000)


@given(
    texts=st.lists(st.text('a é😀,;"\n\r\0\ufeff', max_size=30), max_size=30),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(20, 200),
)
def test_any_text_survives_wherever_the_blocks_end(
    tmp_path_factory, texts, separator, ending, quoting, block
):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    rows = [["text", "id"], *([text, "1"] for text in texts)]
    lines = (
        spelled([row], delimiter=separator, quoting=quoting, lineterminator="\r\n") for row in rows
    )
    path.write_bytes("".join(line[:-2] + ending for line in lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "BLOCK_BYTES", block)
        assert texts_of(path) == texts
