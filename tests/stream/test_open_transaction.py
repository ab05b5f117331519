"""Another producer's open transaction hides the end of a topic, which is not a backlog."""

from contextlib import contextmanager

import pytest

from hushwire.settings import Settings
from hushwire.stream.tools.replay import replay
from hushwire.stream.tools.tail import tail
from tests.stream.rig import comment, eventually

pytestmark = pytest.mark.timeout(50)


@contextmanager
def left_open(rig, topic):
    with rig.producer(transactional_id=rig.name, transaction_timeout_ms=120_000) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(topic, comment("in the transaction")).get(30)
        yield
        producer.commit_transaction()


def test_it_is_not_lag_and_what_it_hid_is_read_later(rig):
    rig.send(comment("before"))
    with left_open(rig, rig.input):
        rig.send(comment("behind"))
        assert rig.drain().lag() == {(rig.input, "0"): 0}
        assert rig.ids() == ["before"]
    with rig.worker().running():
        eventually(lambda: rig.ids() == ["before", "in the transaction", "behind"])


def test_tail_and_replay_stop_short_of_it(rig):
    rig.send(b"junk")
    rig.drain()
    settings = Settings(**rig.sections())
    with left_open(rig, rig.dead):
        assert len(list(tail(settings, dead_letters=True, last=5, follow=False))) == 1
        assert replay(settings)["dead_letter"] == 1
