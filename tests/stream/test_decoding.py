import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwire.errors import HushwireError
from hushwire.settings.stream import InputSettings
from hushwire.stream.decoding import Decoder
from tests.stream.rig import ABUSE, KIND, comment


def decode(*values, **settings):
    encoded = [json.dumps(each).encode() if isinstance(each, dict) else each for each in values]
    return Decoder(InputSettings(**settings)).decode(encoded)


def test_several_text_fields_are_joined_and_one_is_enough():
    decoded = decode(
        {"title": "a", "body": "b"},
        {"title": None, "body": "c"},
        {"title": 5, "body": "d"},
        {},
        text_fields="title,body",
    )
    assert (decoded.rows, decoded.texts) == ([0, 1], ["a\nb", "c"])
    assert decoded.faults[2].detail == 'the field "title" is not a string'
    assert '"title" or "body"' in decoded.faults[3].detail


def test_a_filter_skips_other_events_and_debezium_deletes():
    decoded = decode(
        {"op": "c", "after": {"body": "new"}},
        {"op": "d", "after": None},
        {"op": ["c"]},
        {"vote": 1},
        b"[1]",
        None,
        text_fields="after.body",
        only={"op": ["c", "u"]},
    )
    assert (decoded.texts, decoded.skipped, decoded.tombstones) == (["new"], 4, [5])
    assert not decoded.faults


def test_a_filter_from_the_environment_matches_numbers_and_booleans():
    document = {"text": "x", "kind": 5, "public": True}
    assert decode(document, only={"kind": "5", "public": "true"}).texts == ["x"]


def test_paths_reach_into_lists_and_dotted_keys():
    assert decode({"a": [{"b": "x"}]}, {"a.0.b": "y"}, text_fields="a.0.b").texts == ["x", "y"]


def test_a_community_may_be_a_name_a_number_or_missing():
    documents = [{"text": "x", "in": each} for each in ("kids", 12, None, {})]
    assert decode(*documents, community_field="in").communities == ["kids", "12", None, None]


def test_plain_text_values_are_taken_whole():
    decoded = decode(b'{"text": 1}', b"\xff", format="text")
    assert (decoded.texts, decoded.faults[1].reason) == (['{"text": 1}'], "not_utf8")


@pytest.mark.parametrize(
    "value",
    [
        b'\xef\xbb\xbf{"text": "x"}',
        b'{"text": "x", "rating": NaN}',
        b'{"text": "x", "n": 1e999}',
        b'{"text": "x", "n": ' + b"9" * 5000 + b"}",
    ],
    ids=["bom", "nan", "overflow", "long-number"],
)
def test_oddities_beside_the_text_are_no_way_around_moderation(value):
    assert decode(value).texts == ["x"]


values = st.none() | st.binary(max_size=20) | st.text().map(lambda text: comment(1, text))


@given(st.lists(values, max_size=8))
def test_each_value_decodes_in_a_batch_as_it_does_alone(values):
    together, alone = decode(*values), [decode(value) for value in values]
    assert together.texts == [text for each in alone for text in each.texts]
    assert list(together.rows) == [row for row, each in enumerate(alone) if each.texts]
    assert list(together.faults) == [row for row, each in enumerate(alone) if each.faults]


def test_a_decoders_error_is_named_without_its_message():
    [fault] = decode(b"secret words", decoder="builtins:float").faults.values()
    assert "ValueError" in fault.detail
    assert "secret" not in fault.detail


def test_a_decoder_that_cannot_be_imported_is_named():
    with pytest.raises(HushwireError, match=r"input\.decoder: cannot load nowhere:f"):
        decode(decoder="nowhere:f")


def test_the_avro_example_outlasts_an_outage_of_its_registry(rig, monkeypatch):
    fields = [{"name": "id", "type": "long"}, {"name": "text", "type": "string"}]
    schema = {"type": "record", "name": "Comment", "fields": fields}
    outages = [503]

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.path == "/schemas/ids/7"
            self.send_response(outages.pop() if outages else 200 if known else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"schema": json.dumps(schema)}).encode())

    def avro(schema_id, id, text):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, schema, {"id": id, "text": text})
        return b"\x00" + schema_id.to_bytes(4) + body.getvalue()

    rig.send(avro(7, 1, ABUSE), avro(7, 2, KIND), avro(8, 3, ABUSE))
    with HTTPServer(("127.0.0.1", 0), Registry) as registry:
        threading.Thread(target=registry.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("SCHEMA_REGISTRY_URL", f"http://127.0.0.1:{registry.server_port}")
        monkeypatch.syspath_prepend(Path(__file__).parents[2] / "docs/examples")
        worker = rig.drain(input={"decoder": "avro_decoder:decode"})
        registry.shutdown()
    assert rig.ids() == [1]
    assert [letter.value for letter in rig.read(rig.dead)] == [avro(8, 3, ABUSE)]
    assert worker.count("retries_total") >= 1
