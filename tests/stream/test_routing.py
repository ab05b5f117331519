"""Labels that go to topics of their own."""

import json

import jsonschema

from hushwire import Moderator, Policy
from hushwire.kafka.records import Envelope
from hushwire.stream.tools.tail import show
from tests.bundle.test_bundle import FORMAT_2
from tests.stream.rig import ABUSE, KIND, comment, eventually, fast
from tests.stream.test_behaviour import SCHEMA

HURT = "I feel so alone."
CARING = [{"phrase": "so alone", "label": "distress"}]


def test_a_routed_label_reaches_its_topic_and_hides_nothing_from_moderators(rig):
    welfare = f"{rig.name}.welfare"
    block = [*CARING, {"phrase": "log off", "label": "harm_urging"}, "zorblax"]
    strict = {"strict": {"block_action": "remove"}}
    policy = Policy(block=block, unreadable="review", communities=strict)
    rig.send(
        comment("hurt", HURT),
        comment("abuse"),
        comment("both", f"{HURT} {ABUSE}"),
        comment("phrase", f"{HURT} Join zorblax."),
        comment("foreign", "Мне сегодня очень грустно и никто не отвечает, so alone"),
        comment("two routed", f"{HURT} Please log off."),
        comment("removed", "Please log off.", forum="strict"),
        comment("kind", KIND),
    )
    rig.drain(
        fast().with_policy(policy),
        input={"community_field": "forum"},
        output={"label_topics": {"distress": welfare, "harm_urging": welfare}, "retention_days": 2},
    )
    assert rig.ids() == ["abuse", "both", "phrase", "foreign", "removed"]
    values = [record.value for record in rig.read(welfare)]
    routed = list(map(json.loads, values))
    expected = ["hurt", "both", "phrase", "foreign", "two routed", "removed"]
    assert [record["id"] for record in routed] == expected
    jsonschema.validate(routed[0], SCHEMA)
    assert (routed[0]["text"], routed[0]["priority"]) == (HURT, 0.85)
    assert "id=hurt  distress=" in show(Envelope("t", 0, 0, None, ()), values[0])
    assert rig.config(welfare)["retention.ms"] == str(2 * 86_400_000)


def test_a_route_waits_for_its_label_and_is_then_treated_like_the_flagged_topic(rig, caplog):
    rig.create(welfare := f"{rig.name}.welfare", cleanup_policy="compact")
    without = Moderator.load(
        FORMAT_2, ensemble={"members": ["table"]}, policy={"review": {"toxic": "off"}}
    )
    worker = rig.worker(
        without, output={"label_topics": {"distress": welfare}, "include_text": False}
    )
    with worker.running():
        rig.send({"key": b"early", "value": comment(1, HURT)})
        eventually(lambda: worker.count("comments_total", "allow"))
        worker.live.moderator = fast().with_policy(Policy(block=CARING))  # As a reload does.
        rig.send({"key": b"k", "value": comment(2, HURT)}, {"key": b"k", "value": None})
        eventually(lambda: worker.count("comments_total", "tombstone"))
    verdict, tombstone = rig.read(welfare)
    assert (verdict.key, tombstone.key, tombstone.value) == (b"k", b"k", None)
    assert "text" not in json.loads(verdict.value)
    warned = [record.labels for record in caplog.records if "label_topics" in record.msg]
    assert warned == [["distress"]]
