import os
import signal
import subprocess
import sys

import psutil
import pytest

from hushwire import Moderator
from hushwire.sandbox.feed import SAMPLES


@pytest.fixture
def hushwire(tmp_path):
    """Starts a command that keeps its temporary files in `tmp_path / "temp"`."""
    (tmp_path / "temp").mkdir()
    started = []

    def start(*arguments):
        # The demo's worker must not take up settings that are meant for production.
        env = {**os.environ, "TMPDIR": str(tmp_path / "temp"), "HUSHWIRE_INPUT__TOPICS": "other"}
        command = [sys.executable, "-m", "hushwire", *arguments]
        started.append(psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=env))
        return started[-1]

    yield start
    for process in started:
        with process:
            if process.poll() is None:
                process.kill()


def read_until(process, words):
    assert any(words in line for line in process.stdout)
    return process.children(recursive=True)


def assert_ends_cleanly(process, children, tmp_path):
    assert process.wait() == 0
    assert children
    assert not [child for child in children if child.is_running()]
    assert not list((tmp_path / "temp").glob("hushwire-*"))


def test_the_demo_reports_what_the_model_flags_in_a_file(hushwire, tmp_path):
    texts = ["я " * 2_000_000, "да " * 150_000, *SAMPLES * 40]
    (tmp_path / "mine.txt").write_text("\n".join(texts), "utf-8")
    flagged = Moderator.load(preset="fast").judge(texts).flagged.sum()
    demo = hushwire("demo", "--preset", "fast", "--file", tmp_path / "mine.txt")
    children = read_until(demo, "Streaming")
    shown = demo.stdout.read()
    assert f"{flagged:,} of {len(texts):,} comments" in shown
    assert f"review {flagged:,}" in shown
    assert "unscored" in shown and "Shut up, loser." in shown
    assert "\x1b" not in shown
    assert_ends_cleanly(demo, children, tmp_path)


def test_ctrl_c_leaves_nothing_of_the_demo(hushwire, tmp_path):
    demo = hushwire("demo", "--preset", "fast")
    children = read_until(demo, "review")
    demo.send_signal(signal.SIGINT)
    assert_ends_cleanly(demo, children, tmp_path)


def test_the_broker_runs_until_sigterm(hushwire, tmp_path):
    broker = hushwire("broker", "--port", "0")
    children = read_until(broker, "ready at 127.0.0.1:")
    broker.terminate()
    assert_ends_cleanly(broker, children, tmp_path)
