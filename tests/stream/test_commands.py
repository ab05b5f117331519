"""`hushwire run`, `replay` and `tail`, as processes."""

import json
import os
import signal
from contextlib import closing

import psutil
from kafka import TopicPartition

from hushwire.kafka.records import Envelope
from hushwire.sandbox.broker import free_port
from hushwire.settings import Settings
from hushwire.stream.tools.replay import replay
from hushwire.stream.tools.tail import show, tail
from tests.stream.rig import ABUSE, Rig, comment, eventually

COMMENTS = "hushwire_comments_total"


def test_a_wrong_set_up_ends_with_a_message_that_names_the_cause(rig, tmp_path):
    nobody = f"127.0.0.1:{free_port()}"
    runs = {
        f"cannot reach Kafka at {nobody}": rig.launch(
            "run", kafka={"bootstrap_servers": nobody, "connect_seconds": 0.5}
        ),
        str(tmp_path / "none"): rig.launch(
            "run", "--processes", "2", "--bundle", str(tmp_path / "none")
        ),
        "kafka.grop_id: unknown key": rig.launch("run", kafka={"grop_id": "x"}),
    }
    for cause, run in runs.items():
        assert run.finish() == 1
        assert cause in run.err.splitlines()[-1]
        assert '"logger": "kafka' not in run.err


def test_sigterm_in_a_backlog_drains_and_repeats_nothing(either):
    either.flood([comment(n) for n in range(20_000)], 1)
    run = either.launch("run", worker={"batch_seconds": 0.002}, log={"level": "debug"})
    eventually(lambda: run.total(COMMENTS))
    run.process.terminate()
    assert run.finish() == 0
    assert all(json.loads(line)["level"] for line in run.err.splitlines())
    assert "idiot" not in run.err
    either.drain()
    assert either.ids() == list(range(20_000))


def test_processes_share_one_metrics_page_and_a_dead_one_is_replaced(broker):
    with closing(Rig(broker.address, partitions=2)) as rig:
        consumer = {"session_timeout_ms": 1500, "heartbeat_interval_ms": 200}
        run = rig.launch("run", "--processes", "2", kafka={"consumer": consumer})
        eventually(lambda: run.get("/readyz")[0] == 200)
        rig.flood([comment(n) for n in range(100)], 2)
        eventually(lambda: run.total(COMMENTS) >= 100)
        lines = [json.loads(line) for line in run.err.splitlines()]
        children = [line["pid"] for line in lines if line["message"] == "starting"]
        assert len(set(children)) == 2

        os.kill(children[0], signal.SIGKILL)
        eventually(lambda: run.total("hushwire_process_restarts_total") == 1)
        assert run.total(COMMENTS) >= 100
        rig.flood([comment(n) for n in range(100, 200)], 2)
        eventually(lambda: run.total(COMMENTS) >= 200 and run.get("/readyz")[0] == 200)
        assert (run.get("/healthz")[0], run.total("hushwire_model_info")) == (200, 1)
        run.process.terminate()
        assert run.finish() == 0
        assert not psutil.pid_exists(children[1])
        assert set(rig.ids()) == set(range(200))


def test_a_process_that_falls_silent_fails_the_shared_health_check(rig):
    run = rig.launch("run", "--processes", "2", worker={"stuck_seconds": 3})
    eventually(lambda: run.get("/readyz")[0] == run.get("/healthz")[0] == 200)
    lines = [json.loads(line) for line in run.err.splitlines()]
    child = next(line["pid"] for line in lines if line["message"] == "starting")
    os.kill(child, signal.SIGSTOP)
    try:
        eventually(lambda: run.get("/healthz")[0] == 503, 10)
    finally:
        os.kill(child, signal.SIGCONT)
    eventually(lambda: run.get("/healthz")[0] == 200)


def test_processes_that_are_idle_end_and_are_not_replaced(broker):
    with closing(Rig(broker.address, partitions=2)) as rig:
        rig.flood([comment(n) for n in range(10)], 2)
        run = rig.launch("run", "--processes", "2", "--until-idle", "0")
        assert run.finish() == 0
        assert (set(rig.ids()), "replacing" in run.err) == (set(range(10)), False)


def test_replay_moderates_dead_letters_once_under_their_first_source(either):
    body = {"value": json.dumps({"id": 1, "body": ABUSE}).encode(), "headers": [("b3", b"t")]}
    either.send(b"junk", body)
    either.drain()
    fixed = Settings(**either.sections(input={"text_fields": "body"}))
    assert [replay(fixed)["review"] for _ in range(2)] == [1, 0]

    [flagged] = either.read(either.flagged)
    assert json.loads(flagged.value)["source"] == either.source(1)
    assert flagged.headers == [("b3", b"t")]
    first, _, *again = either.read(either.dead)
    assert [(each.value, each.headers) for each in again] == [(first.value, first.headers)] * 2
    assert len(either.read(either.input)) == 2


def test_replay_reads_the_source_when_dead_letters_hold_no_text(rig):
    rig.send(*(json.dumps({"id": n, "body": ABUSE}).encode() for n in range(3)))
    rig.drain(output={"include_text": False})
    with rig.admin() as admin:
        admin.delete_records({TopicPartition(rig.input, 0): 1})
    run = rig.launch("replay", input={"text_fields": "body"})
    assert run.finish() == 0
    assert "Replayed 3 dead letters: 0 allowed, 2 flagged, 0 skipped, 1 still" in run.out
    assert rig.ids() == [1, 2]
    assert dict(rig.read(rig.dead)[-1].headers)["hushwire.code"] == b"original_gone"


def test_tail_shows_both_topics_with_control_characters_harmless(rig):
    rig.send(comment("old"), comment("c\x1b1", f"{ABUSE}\x1b[2J\n\u202e\x9b"), b"\x07\xffjunk")
    rig.drain()
    run = rig.launch("tail", "--last", "1", "--no-follow")
    assert run.finish() == 0
    heading, text = run.out.splitlines()
    assert r"review  id=c\x1b1  insult=" in heading and "priority=0." in heading
    assert text == rf"    {ABUSE}\x1b[2J\n\u202e\x9b"
    [letter] = tail(Settings(**rig.sections()), dead_letters=True, last=5, follow=False)
    assert "not UTF-8" in letter
    assert letter.endswith(r"\x07\xffjunk")
    assert show(Envelope("t", 0, 0, None, ()), b"[1]") == "not a verdict\n    [1]"
