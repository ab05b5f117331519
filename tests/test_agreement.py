"""Python, a file, HTTP and Kafka are four ways in to one Moderator."""

import csv
import json
from contextlib import closing

import pytest

from hushwire import Moderator
from hushwire.files.scoring import score_table
from hushwire.files.table import open_table
from tests.http.rig import serving
from tests.scoring.test_shipped_model import shared_cases
from tests.stream.rig import ABUSE, KIND, Rig, comment

OWN = [
    ABUSE,
    KIND,
    "",
    " ",
    "NA",
    '=1+1, "quoted"; and\ta tab',
    "first line\r\nyou m0r0n\nthird line",
    "😀 ｙｏｕ ｉｄｉｏｔ 🖕",
    "a NUL \0 in a stu\u200bpid place",
    "<b>That is a rather silly idea</b> &amp; you know it",
    "Спасибо за подробный ответ",
    f"{KIND}. " * 1500 + ABUSE,
]
TEXTS = OWN + [case.values[0]["text"] for case in shared_cases()]


@pytest.fixture(scope="module")
def moderator():
    return Moderator.load()


def assert_agrees(records, moderator):
    for text, record in zip(TEXTS, records, strict=True):
        verdict = moderator.check(text)
        assert record["scores"] == pytest.approx(verdict.scores, abs=2e-6), text[:80]
        assert (record["action"], record["labels"]) == (verdict.action, verdict.labels)
        assert record["spans"] == [span._asdict() for span in verdict.spans]


@pytest.mark.parametrize("name", ["comments.csv", "comments.jsonl"])
def test_a_file_gives_pythons_verdicts(moderator, tmp_path, capsys, name):
    with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
        if name.endswith(".csv"):
            csv.writer(file).writerows([("id", "text"), *enumerate(TEXTS)])
        else:
            file.writelines(f"{json.dumps({'text': text})}\n" for text in TEXTS)
    with open_table(tmp_path / name) as table:
        score_table(moderator, table, None)
    assert_agrees(map(json.loads, capsys.readouterr().out.splitlines()), moderator)


def test_both_http_apis_give_pythons_verdicts(moderator):
    with serving(moderator) as client:
        assert_agrees(client.score(*TEXTS).json()["results"], moderator)
        for text in filter(None, TEXTS):
            score = client.analyze(text).json()["attributeScores"]["TOXICITY"]["summaryScore"]
            assert score["value"] == pytest.approx(moderator.check(text).scores["toxic"], abs=2e-6)


def test_kafka_gives_pythons_verdicts(moderator, broker):
    with closing(Rig(broker.address)) as rig:
        rig.send(*(comment(number, text) for number, text in enumerate(TEXTS)))
        rig.drain(moderator, output={"verdict_topic": rig.verdicts})
        assert_agrees(rig.values(rig.verdicts), moderator)
