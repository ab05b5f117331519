"""Swaps, reloads and the audit sample, in a worker on a real broker."""

import threading
from itertools import count, groupby

import numpy as np
import pytest

from hushwire import Moderator, Policy
from hushwire.bundle import pointer
from tests.bundles import damage, variant
from tests.stream.rig import ABUSE, KIND, comment, eventually, fast

DOUBTFUL = "that is a silly and annoying thing to say"


class Load(threading.Thread):
    """Comments numbered from 0, with no pause long enough for a worker to fall idle."""

    def __init__(self, rig):
        super().__init__(daemon=True)
        self.rig, self.sent, self.enough = rig, 0, threading.Event()

    def run(self):
        with self.rig.producer() as producer:
            for first in count(0, 20):
                values = (comment(first + n, DOUBTFUL) for n in range(20))
                for send in [producer.send(self.rig.input, value) for value in values]:
                    send.get(60)
                self.sent = first + 20
                if self.enough.wait(0.01):
                    return


def test_ten_swaps_under_load_lose_nothing_and_each_verdict_names_its_model(rig, tmp_path):
    bundles = [variant(tmp_path / f"v{n}", shift=n / 10) for n in range(11)]
    damaged = damage(bundles[5])
    current = tmp_path / "current"
    pointer.write(current, bundles[:1])
    worker = rig.launch(
        "run",
        model={"bundle": current},
        output={"verdict_topic": rig.verdicts},
        live={"poll_seconds": 0.02},
    )

    def handles_more():
        before = worker.total("hushwire_comments_total")
        eventually(lambda: worker.total("hushwire_comments_total") >= before + 60)

    eventually(lambda: worker.get("/readyz")[0] == 200, 120)
    load = Load(rig)
    load.start()
    handles_more()
    for n, bundle in enumerate(bundles[1:], 1):
        pointer.write(current, bundles[: n + 1])
        sign = 'failing{subject="bundle"} 1' if bundle == damaged else f'model="test@v{n}"'
        eventually(lambda sign=sign: sign in worker.get("/metrics")[1])
        handles_more()
        handles_more()  # The first may have been the old model's last batch.
    load.enough.set()
    load.join()
    eventually(lambda: rig.committed() == load.sent)
    assert worker.total("hushwire_reload_failing") == 0
    worker.process.terminate()
    assert worker.finish() == 0

    verdicts = rig.values(rig.verdicts)
    assert [verdict["id"] for verdict in verdicts] == list(range(load.sent))
    sound = [bundle for bundle in bundles if bundle != damaged]
    runs = [(model, list(run)) for model, run in groupby(verdicts, lambda each: each["model"])]
    assert [model for model, _ in runs] == [f"test@{bundle.name}" for bundle in sound]
    expected = [Moderator.load(b, preset="fast").score([DOUBTFUL])["toxic"][0] for b in sound]
    assert np.diff(expected).min() > 1e-4, "the models must be told apart by their scores"
    for (_, run), score in zip(runs, expected, strict=True):
        assert [each["scores"]["toxic"] for each in run] == pytest.approx(
            [score] * len(run), abs=1e-5
        )
    print(f"{load.sent} comments, by {len(runs)} models")


def test_every_process_takes_up_a_blocked_phrase_from_the_file(rig, tmp_path):
    config, raid = tmp_path / "hushwire.toml", "purple garden furniture"
    config.write_text("")
    worker = rig.launch("run", "--config", config, "--processes", "2")
    eventually(lambda: worker.get("/readyz")[0] == 200, 120)
    rig.send(comment("before", raid))
    eventually(lambda: rig.committed() == 1)

    config.write_text(f'[policy]\nblock = ["{raid}"]')
    digest = Policy(block=[raid]).digest
    eventually(lambda: worker.err.count(f'"policy": "{digest}"') == 2)
    rig.send(comment("after", raid))
    [flagged] = eventually(rig.values)
    assert (flagged["id"], flagged["policy"]) == ("after", digest)


def test_a_flood_of_removals_is_published_as_reviews(rig):
    rig.flood([comment(n) for n in range(300)], 1)
    rig.drain(fast().with_policy(Policy(remove={"toxic": 0.6})))
    assert [record["action"] for record in rig.values()] == ["remove"] * 200 + ["review"] * 100


@pytest.mark.parametrize("include_text", [True, False])
def test_a_sample_of_allowed_comments_is_published_for_audit(rig, include_text):
    rig.flood([comment(n, KIND if n % 2 else ABUSE) for n in range(2000)], 1)
    audit = f"{rig.name}.audit"
    output = {"audit_topic": audit, "audit_share": 0.2, "include_text": include_text}
    rig.drain(output=output | ({"verdict_topic": rig.verdicts} if include_text else {}))
    sample = rig.values(audit)
    assert 120 < len(sample) < 280
    assert {(record["action"], record["id"] % 2) for record in sample} == {("allow", 1)}
    assert {record.get("text") for record in sample} == {KIND if include_text else None}
    assert rig.ids() == list(range(0, 2000, 2))
