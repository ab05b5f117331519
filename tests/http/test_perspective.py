import json
import uuid
from itertools import pairwise

import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from hypothesis import given
from hypothesis import strategies as st

from hushwire.http.perspective.sentences import MOST_SENTENCES, in_utf16, sentence_edges
from hushwire.kafka.errors import UnavailableError
from hushwire.settings import Settings
from hushwire.stream.feedback import FeedbackWriter, read_feedback
from tests.http.rig import ANALYZE, SUGGEST, serving
from tests.stream.rig import ABUSE, KIND, fast

LABELS = {
    "TOXICITY": "toxic",
    "SEVERE_TOXICITY": "severe_toxic",
    "INSULT": "insult",
    "THREAT": "threat",
    "PROFANITY": "obscene",
    "IDENTITY_ATTACK": "identity_hate",
}
KEYS = {"api_keys": ["reader"], "feedback_keys": ["moderator"]}


def google(client, key="any"):
    """As in Perspective's own sample, but for the address."""
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{client.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    )


def toxicity(response):
    assert response.status_code == 200, response.text
    return response.json()["attributeScores"]["TOXICITY"]


def corals_decision(text, comment_id, rejected):
    url = f"https://news.example/story?commentID={comment_id}"
    return {
        "comment": {"text": text},
        "context": {
            "entries": [{"text": json.dumps({"url": url, "Coral_comment_id": comment_id})}]
        },
        "attributeScores": {"DELETED" if rejected else "APPROVED": {"summaryScore": {"value": 1}}},
        "languages": ["en"],
        "communityId": "Coral:https://news.example/",
        "clientToken": f"comment:{comment_id}",
    }


def test_googles_client_gets_the_models_scores_for_every_attribute(client):
    body = {"comment": {"text": ABUSE}, "requestedAttributes": {name: {} for name in LABELS}}
    with google(client) as service:
        reply = service.comments().analyze(body=body | {"clientToken": "abc"}).execute()
    scores = fast().check(ABUSE).scores
    assert (reply["languages"], reply["clientToken"]) == (["en"], "abc")
    for attribute, label in LABELS.items():
        score = {"value": pytest.approx(scores[label], abs=1e-6), "type": "PROBABILITY"}
        assert reply["attributeScores"][attribute] == {
            "summaryScore": score,
            "spanScores": [{"begin": 0, "end": len(ABUSE), "score": score}],
        }


def test_googles_client_reads_our_errors_and_sends_its_key():
    body = {"comment": {"text": "hola"}, "requestedAttributes": {"INSULT": {}}, "languages": ["es"]}
    with serving(http=KEYS) as client:
        with google(client, "reader") as service, pytest.raises(HttpError) as refused:
            service.comments().analyze(body=body).execute()
        with google(client, "wrong") as service, pytest.raises(HttpError) as stranger:
            service.comments().analyze(body=body).execute()
    assert (refused.value.status_code, stranger.value.status_code) == (400, 401)
    assert refused.value.reason == "Attribute INSULT does not support request languages: es"
    [detail] = refused.value.error_details
    assert detail["errorType"] == "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"
    assert detail["languageNotSupportedByAttributeError"]["attribute"] == "INSULT"


def test_discovery_names_the_address_that_a_proxy_was_asked_for(client):
    headers = {"Host": "moderation.example", "X-Forwarded-Proto": "https"}
    found = client.get("/%24discovery/rest?version=v1alpha1", headers=headers)
    assert found.json()["rootUrl"] == "https://moderation.example/"
    assert client.get("/$discovery/rest?version=v2").status_code == 404


@pytest.mark.parametrize(
    ("text", "flagged"),
    [(ABUSE, True), (KIND, False), (f"{ABUSE} \ud83d", True), (f"{ABUSE}. " * 5000, True)],
    ids=["abuse", "kind", "cut in half an emoji", "past Google's 20 KB"],
)
def test_corals_request_is_scored_on_the_right_side_of_its_threshold(client, text, flagged):
    body = {
        "comment": {"text": text},
        "doNotStore": True,
        "requestedAttributes": {"TOXICITY": {}},
        "languages": ["en"],
    }
    response = client.call(ANALYZE, body, "any", headers={"Content-Type": "application/json"})
    assert (toxicity(response)["summaryScore"]["value"] > 0.8) == flagged


def test_snake_case_nulls_and_unused_fields_are_taken(client):
    body = {
        "comment": {"text": f"Thanks. {ABUSE}", "type": None},
        "requested_attributes": {"TOXICITY": {"score_threshold": 0.5}, "THREAT": None},
        "span_annotations": True,
        "client_token": "abc",
        "languages": ["en-GB"],
        "context": {"entries": []},
        "session_id": None,
    }
    response = client.call(ANALYZE, body)
    assert [span["begin"] for span in toxicity(response)["spanScores"]] == [8]
    assert list(response.json()["attributeScores"]) == ["TOXICITY", "THREAT"]
    assert response.json()["clientToken"] == "abc"


def test_an_attribute_under_its_threshold_is_left_out(client):
    asked = {"TOXICITY": {"scoreThreshold": 0.5}, "INSULT": {}}
    assert list(client.analyze(KIND, requestedAttributes=asked).json()["attributeScores"]) == [
        "INSULT"
    ]


def test_spans_are_sentences_in_utf16_units_each_with_its_own_score(client):
    sentences = ["Thanks, Dr. Who 😀😀! ", "You are a stupid idiot.\n", "See you at 3.30"]
    spans = toxicity(client.analyze("".join(sentences), spanAnnotations=True))["spanScores"]
    units = "".join(sentences).encode("utf-16-le")
    assert [units[2 * s["begin"] : 2 * s["end"]].decode("utf-16-le") for s in spans] == sentences
    expected = fast().score(sentences)["toxic"]
    assert [span["score"]["value"] for span in spans] == pytest.approx(expected, abs=1e-6)


@given(st.text(st.sampled_from('a .!?\n"😀。'), min_size=1))
def test_sentences_cover_a_text_and_none_is_blank(text):
    edges = sentence_edges(text)
    sentences = [text[start:end] for start, end in pairwise(edges)]
    assert "".join(sentences) == text
    assert text.isspace() or not any(map(str.isspace, sentences))
    assert in_utf16(text, edges)[-1] == len(text) + text.count("😀")


def test_a_flood_of_sentences_is_joined_into_a_bounded_number(client):
    spans = toxicity(client.analyze("Ok. " * 20_000, spanAnnotations=True))["spanScores"]
    assert MOST_SENTENCES / 2 <= len(spans) <= MOST_SENTENCES
    assert (spans[0]["begin"], spans[-1]["end"]) == (0, 80_000)


def test_html_is_read_as_a_reader_sees_it(client):
    comment = {"text": "<p>you are a st<b>u</b>pid &#105;diot</p>", "type": "HTML"}
    assert toxicity(client.analyze(comment=comment))["summaryScore"]["value"] == pytest.approx(
        fast().check(ABUSE).scores["toxic"], abs=1e-6
    )


def test_an_unreadable_comment_is_scored_and_said_to_be_so(client):
    assert client.analyze("Спасибо за подробный ответ").json()["detectedLanguages"] == ["und"]
    assert client.analyze(KIND).json()["detectedLanguages"] == ["en"]


@pytest.mark.parametrize(
    ("fields", "error_type"),
    [
        ({"comment": {"text": ""}}, "COMMENT_EMPTY"),
        ({"comment": None}, "COMMENT_EMPTY"),
        ({"requestedAttributes": {}}, "NO_REQUESTED_ATTRIBUTES"),
        ({"requestedAttributes": {"TOXICITY": {}, "FLIRTATION": {}}}, "UNKNOWN_ATTRIBUTE"),
        ({"languages": ["de"]}, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
    ],
)
def test_errors_come_in_googles_envelope(client, fields, error_type):
    response = client.analyze(**fields)
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["status"]) == (400, 400, "INVALID_ARGUMENT")
    assert error["details"][0]["errorType"] == error_type


def test_unsupported_attributes_are_dropped_when_the_client_asks(client):
    asked = {"TOXICITY": {}, "FLIRTATION": {}}
    response = client.analyze(requestedAttributes=asked, dropUnsupportedAttributes=True)
    assert list(response.json()["attributeScores"]) == ["TOXICITY"]


def test_a_suggestion_without_a_topic_is_said_not_to_be_stored(client):
    with google(client) as service:
        reply = service.comments().suggestscore(body=corals_decision(ABUSE, "c1", True)).execute()
    assert (reply["stored"], reply["clientToken"]) == (False, "comment:c1")
    assert "feedback.topic" in reply["message"]


def test_only_a_feedback_key_stores_a_suggestion_and_analyze_stores_nothing(broker):
    sections = {
        "kafka": {"bootstrap_servers": broker.address},
        "feedback": {"topic": f"feedback-{uuid.uuid4().hex}"},
    }
    with serving(http=KEYS, **sections) as client:

        def suggest(body, key="moderator"):
            return client.call(SUGGEST, body, key).json()

        assert not suggest(corals_decision(KIND, "c0", True), "reader")["stored"]
        assert suggest(corals_decision(KIND, "c1", True))["stored"]
        assert suggest(corals_decision(KIND, "c1", False))["id"] == "c1"
        assert suggest(corals_decision(ABUSE, "c2", True))["stored"]
        for text in ("one", "two \ud83d"):  # Other clients send one token with everything.
            scores = {"PROFANITY": {"summaryScore": {"value": 0.5}}}
            body = {"comment": {"text": text}, "attributeScores": scores, "clientToken": "bot"}
            assert suggest(body)["stored"]
        toxicity(client.analyze(key="moderator", doNotStore=False))
    stored = read_feedback(Settings(**sections)).latest.values()
    assert {decision.text: decision.meaning() for decision in stored} == {
        KIND: ({}, 0),
        ABUSE: ({}, 1),
        "one": ({"obscene": 0.5}, None),
        "two ?": ({"obscene": 0.5}, None),
    }


def test_a_suggestion_that_kafka_did_not_take_is_an_error(monkeypatch):
    def away(*_):
        raise UnavailableError("no broker answers")

    monkeypatch.setattr(FeedbackWriter, "write", away)
    with serving(http=KEYS, feedback={"topic": "feedback"}) as client:
        response = client.call(SUGGEST, corals_decision(ABUSE, "c1", True), "moderator")
    assert response.status_code == 503


@pytest.mark.parametrize("scores", [{"summaryScore": {"value": 2}}, {"spanScores": []}])
def test_a_suggestion_needs_a_probability(client, scores):
    body = corals_decision(ABUSE, "c1", True) | {"attributeScores": {"TOXICITY": scores}}
    response = client.call(SUGGEST, body)
    assert response.status_code == 400
    assert "summaryScore" in response.json()["error"]["message"]
