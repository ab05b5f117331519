import csv
import gzip
import json
import os
import signal
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from typer import Typer
from typer.testing import CliRunner

from hushwire import HushwireError, Moderator
from hushwire.cli.score import command
from hushwire.files import input as reading
from hushwire.files.scoring import score_table
from hushwire.files.table import open_table

RUDE, KIND = "😀 you are a stupid idiot", "Thanks, that fixed it!"


@pytest.fixture(scope="module")
def moderator():
    return Moderator.load(preset="fast")


@pytest.fixture(autouse=True)
def in_a_folder_with_one_model(tmp_path, monkeypatch, moderator):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "hushwire.scoring.moderator.Moderator", lambda _, policy: moderator.with_policy(policy)
    )


def score(*arguments, status=0):
    app = Typer()
    app.command()(command)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def printed(*arguments):
    return [json.loads(line) for line in score(*arguments).stdout.splitlines()]


def rows_of(path, **dialect):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, **dialect))


def test_each_row_gets_the_python_apis_verdict_in_order(tmp_path, monkeypatch, moderator):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 300)
    texts = [KIND, RUDE, "", "Привет, как дела сегодня?", "you idiot \ud83d", "NA"] * 5
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
    lines = printed("a.jsonl")
    assert {line["flagged"] for line in lines} == {True, False}
    for line, verdict in zip(lines, moderator.check_all(texts), strict=True):
        assert line.pop("scores") == pytest.approx(dict(verdict.scores), abs=2e-6)
        assert line == {
            "flagged": verdict.flagged,
            "action": verdict.action,
            "priority": pytest.approx(verdict.priority, abs=2e-6),
            "reason": verdict.reason,
            "labels": list(verdict.labels),
            "spans": [{"start": span.start, "end": span.end} for span in verdict.spans],
            "unreadable": verdict.unreadable,
        }


def test_csv_comes_back_as_it_was_but_for_formulas(tmp_path):
    cells = ["007", "1.10", "NA", "-5", "+1,5", "-", ' a;"b"\r\nc ', ""]
    formulas = ["=1+1", "@cmd", "-2+3", " +SUM(A1)", "\t=1"]
    rows = [["=note", "Text", "toxic"], *([cell, RUDE, "1"] for cell in cells + formulas)]
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    assert score("a.csv", "--output", "b.csv").stdout == ""
    header, *written = rows_of(tmp_path / "b.csv", delimiter=";")
    assert header[:5] == ["'=note", "Text", "toxic", "hushwire_flagged", "hushwire_action"]
    assert [row[0] for row in written] == cells + [f"'{cell}" for cell in formulas]
    assert {tuple(row[1:5]) for row in written} == {(RUDE, "1", "true", "review")}
    assert (tmp_path / "b.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_json_lines_come_back_digit_for_digit(tmp_path):
    own = '{"id": 12345678901234567890123, "price": 1.10, "text": "you idiot \\ud83d é"}'
    (tmp_path / "a.jsonl").write_text(f"{own}\r\n{{ }}\n", "utf-8")
    result = score("a.jsonl", "-o", "b.jsonl.gz")
    first, second = gzip.decompress((tmp_path / "b.jsonl.gz").read_bytes()).decode().splitlines()
    assert first.startswith(own[:-1])
    assert [json.loads(line)["hushwire"]["flagged"] for line in (first, second)] == [True, False]
    assert "1 of 2 rows have no 'text'" in result.stderr


def test_parquet_keeps_its_types_and_converts_to_the_others(tmp_path):
    own = {
        "body": [RUDE, None, 'a"\\\n\x1b'],
        "day": [date(2024, 1, 2)] * 3,
        "price": [Decimal("1.10")] * 3,
        "tags": [["a"], [], None],
        "ratio": [0.5, float("inf"), None],
    }
    pq.write_table(pa.table(own), tmp_path / "a.parquet")
    for name in ("b.parquet", "b.jsonl", "b.tsv"):
        score("a.parquet", "-o", name)
    written = pq.read_table(tmp_path / "b.parquet")
    assert written.select(list(own)) == pq.read_table(tmp_path / "a.parquet")
    assert written["hushwire_flagged"].to_pylist() == [True, False, False]
    lines = [json.loads(line) for line in (tmp_path / "b.jsonl").read_bytes().splitlines()]
    assert [line["body"] for line in lines] == own["body"]
    assert [line["ratio"] for line in lines] == [0.5, "Infinity", None]
    first = rows_of(tmp_path / "b.tsv", delimiter="\t")[1]
    assert first[:5] == [RUDE, "2024-01-02", "1.10", '["a"]', "0.5"]


def test_scoring_an_output_again_keeps_both_verdicts(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n")
    score("a.csv", "-o", "a.csv")
    score("a.csv", "-o", "a.csv")
    (header,) = rows_of(tmp_path / "a.csv")
    assert {"id", "text", "hushwire_toxic", "hushwire2_toxic"} <= set(header)


def test_a_fault_late_in_the_input_leaves_the_old_output_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 100)
    (tmp_path / "a.csv").write_text("id,text\n" + "1,hello\n" * 50 + '2,"cut')
    (tmp_path / "b.csv").write_text("old")
    with pytest.raises(HushwireError, match="row 52"):
        score("a.csv", "-o", "b.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv"]
    assert (tmp_path / "b.csv").read_text() == "old"


def test_rows_before_a_faulty_one_are_printed_in_order(tmp_path, monkeypatch, capsys, moderator):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 100)
    (tmp_path / "a.csv").write_text("id,text\n" + f'1,"{KIND}"\n2,{RUDE}\n' * 20 + '3,"cut')
    with open_table("a.csv") as table, pytest.raises(HushwireError, match="row 42"):
        score_table(moderator, table, None)
    flags = [json.loads(line)["flagged"] for line in capsys.readouterr().out.splitlines()]
    assert len(flags) >= 36  # All but the block that holds the fault.
    assert flags == ([False, True] * 20)[: len(flags)]


def test_sigterm_inside_a_kernel_ends_quietly_and_leaves_no_file(tmp_path, monkeypatch):
    def explain(*_):
        try:
            signal.raise_signal(signal.SIGTERM)
        except SystemExit as stop:
            raise SystemError("as Numba reports it") from stop

    monkeypatch.setattr("hushwire.files.scoring.VerdictColumns", explain)
    (tmp_path / "a.txt").write_text("hello")
    score("a.txt", "-o", "b.csv", status=143)
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]


def test_the_policy_comes_from_the_settings_file(tmp_path):
    (tmp_path / "strict.toml").write_text("[policy.remove]\ntoxic = 0.5\n")
    lines = printed("--text", RUDE, "--text", KIND, "--config", "strict.toml")
    assert [line["action"] for line in lines] == ["remove", "allow"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_highlights_but_none_of_the_comments_own_escapes():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "hushwire", "score", "--preset", "fast", "--text"]
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([*command, "[b]\x1b[2J you idiot"], stdout=theirs, env=env, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "idiot\x1b[0m" in shown
    assert "[b]" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize("output", [None, "out.csv", "out.parquet"])
def test_a_comment_over_the_limit_goes_to_review_unscored(tmp_path, output):
    (tmp_path / "in.csv").write_text(f"text\n{'a ' * 600_000}\n{RUDE}\n", "utf-8")
    with open_table("in.csv") as table:
        score_table(Moderator.load(preset="fast"), table, tmp_path / (output or "out.jsonl"))
    if output:
        read = pq.read_table if output.endswith("parquet") else read_large_csv
        over, usual = read(output).to_pylist()
        assert (over["hushwire_reason"], over["hushwire_toxic"]) == ("unscored", None)
        assert over["hushwire_priority"] == 0.5 < usual["hushwire_priority"]
        assert over["hushwire_action"] == "review" and usual["hushwire_toxic"] > 0.5
    else:
        lines = (tmp_path / "out.jsonl").read_bytes().splitlines()
        over, usual = (json.loads(line)["hushwire"] for line in lines)
        assert (over["action"], over["reason"], over["scores"]) == ("review", "unscored", {})
        assert usual["scores"]["toxic"] > 0.5


def read_large_csv(path):
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=4 << 20))
