import asyncio
import threading
import time

from hushwire.http.batching import Batcher
from hushwire.runtime.model import LiveModel
from hushwire.settings import Settings
from hushwire.telemetry.metrics import Metrics
from tests.stream.rig import ABUSE, KIND, Spied, fast


def together(requests):
    """Start these (moderator, texts) at once. Returns each one's actions, or its error."""
    metrics = Metrics()
    batcher = Batcher(LiveModel(Settings(), metrics, moderator=fast()), metrics)

    async def one(moderator, texts):
        return [record["action"] for record in await batcher.judge(moderator, texts)]

    async def run():
        return await asyncio.gather(*(one(*each) for each in requests), return_exceptions=True)

    return asyncio.run(run())


def test_concurrent_requests_are_scored_in_one_call_and_get_their_own_verdicts():
    model = Spied(lambda _: None)
    found = together([(model, [ABUSE]), (model, [KIND, ABUSE]), (model, [KIND])] * 10)
    assert found == [["review"], ["allow", "review"], ["allow"]] * 10
    assert model.sizes == [40]


def test_requests_on_either_side_of_a_swap_keep_their_models():
    old, new = Spied(lambda _: None), Spied(lambda _: None)
    together([(old, [KIND]), (new, [KIND, KIND]), (old, [KIND, KIND])])
    assert (old.sizes, new.sizes) == ([3], [2])


def test_a_small_request_does_not_wait_for_large_ones():
    batches = []
    model = Spied(batches.append)
    found = together([(model, [KIND] * 1000)] * 8 + [(model, [ABUSE])])
    assert found == [["allow"] * 1000] * 8 + [["review"]]
    assert ABUSE in batches[0]
    assert max(model.sizes) < 200


def test_a_slow_model_gets_a_large_request_in_smaller_pieces():
    model = Spied(lambda texts: time.sleep(0.001 * len(texts)))
    assert together([(model, [KIND] * 200)]) == [["allow"] * 200]
    assert model.sizes[0] > 50 > 10 > max(model.sizes[1:])


def test_a_small_request_is_answered_while_a_long_comment_is_being_scored():
    small_one_scored = threading.Event()

    def hold_the_long_one(texts):
        if texts == [ABUSE]:
            small_one_scored.set()
        assert small_one_scored.wait(20)

    model = Spied(hold_the_long_one)
    assert together([(model, [f"{KIND}. " * 3000]), (model, [ABUSE])]) == [["allow"], ["review"]]


def test_a_comment_that_breaks_the_model_fails_only_its_own_request():
    def fail(texts):
        if "poison" in texts:
            raise ValueError

    model = Spied(fail)
    first, second, third = together([(model, [KIND]), (model, ["poison"]), (model, [ABUSE])])
    assert (first, type(second), third) == (["allow"], ValueError, ["review"])
