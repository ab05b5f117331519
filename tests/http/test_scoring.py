import jsonschema
import pytest

from hushwire import Policy
from hushwire.http.scoring import MOST_TEXTS
from tests.http.rig import ANALYZE, serving
from tests.stream.rig import ABUSE, KIND, Spied, fast


def test_a_batch_gets_the_moderators_verdicts_in_order(client):
    texts = [f"😀 {ABUSE}", KIND, "", "\ud83d", f"{KIND} " * 2000] + [ABUSE, KIND] * 300
    reply = client.score(*texts).json()
    assert (reply["model"], reply["policy"]) == (fast().model, fast().policy.digest)
    for result, verdict in zip(reply["results"], fast().check_all(texts), strict=True):
        assert (result["flagged"], result["action"]) == (verdict.flagged, verdict.action)
        assert result["scores"] == pytest.approx(verdict.scores, abs=2e-6)
        assert result["priority"] == pytest.approx(verdict.priority, abs=2e-6)
        assert result["spans"] == [span._asdict() for span in verdict.spans]
    assert client.score().json()["results"] == []


def test_a_community_gets_its_own_policy():
    policy = Policy(communities={"kids": {"block": ["helpful answer"]}})
    with serving(fast().with_policy(policy)) as client:
        replies = [
            client.call("/v1/score", {"texts": [KIND], "community": name}).json()
            for name in ("kids", "adults", None)
        ]
    assert [reply["results"][0]["action"] for reply in replies] == ["review", "allow", "allow"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b'{"texts": ["a"', "line 1 column"),
        (b'{"texts": ["caf\xe9"]}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'["a"]', "JSON object"),
        (b'{"text": "a"}', "texts: Field required; text: unknown key"),
        (b'{"texts": "a"}', "texts: Input should be a valid list"),
        (b'{"texts": ["a", null]}', "texts.1: Input should be a valid string"),
        (b'{"texts": [], "\\ud83d": 1}', "Invalid request"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_is_refused_with_its_cause(client, body, cause):
    response = client.post("/v1/score", content=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_a_byte_order_mark_is_no_fault(client):
    assert client.post("/v1/score", content='{"texts": []}'.encode("utf-8-sig")).status_code == 200


def test_too_many_comments_are_refused(client):
    assert client.score(*[""] * (MOST_TEXTS + 1)).status_code == 413


def test_a_failure_is_a_500_that_quotes_no_comment(caplog):
    def fail(texts):
        if "private" in texts:
            raise ValueError(texts)

    with serving(Spied(fail)) as client:
        response = client.score("private")
        assert (response.status_code, client.score(KIND).status_code) == (500, 200)
    assert "private" not in response.text + str([vars(record) for record in caplog.records])


def test_replies_fit_the_openapi_document(client):
    api = client.get("/openapi.json").json()

    def check(path, response):
        described = api["paths"][path]["post"]["responses"][str(response.status_code)]
        jsonschema.validate(
            response.json(), api | described["content"]["application/json"]["schema"]
        )

    check("/v1/score", client.score(ABUSE, KIND))
    check("/v1/score", client.score(None))
    check(ANALYZE, client.analyze(spanAnnotations=True))
    check(ANALYZE, client.analyze(""))
    result = api["components"]["schemas"]["Result"]
    assert client.score(ABUSE).json()["results"][0].keys() == result["properties"].keys()


def test_other_paths_and_methods_get_the_same_envelope(client):
    assert client.post("/v1/score/?key=k").json()["error"]["status"] == "NOT_FOUND"
    response = client.get(ANALYZE)
    assert (response.json()["error"]["code"], response.headers["allow"]) == (405, "POST")


def test_a_comment_over_a_mebibyte_gets_413_whatever_the_body_limit():
    with serving(http={"max_body_bytes": 4 << 20}) as client:
        for reply in (client.score("fine", "a " * 600_000), client.analyze("a " * 600_000)):
            assert reply.status_code == 413
            assert reply.json()["error"]["details"][0]["errorType"] == "COMMENT_TOO_LONG"
