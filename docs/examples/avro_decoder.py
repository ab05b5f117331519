"""Reads Avro values from a Confluent-style schema registry. It needs `pip install fastavro`.

Put this file's folder on PYTHONPATH, and set SCHEMA_REGISTRY_URL and
HUSHWIRE_INPUT__DECODER=avro_decoder:decode.
"""

import io
import json
import os
import urllib.error
import urllib.request
from functools import lru_cache

import fastavro

REGISTRY = os.environ["SCHEMA_REGISTRY_URL"].rstrip("/")


@lru_cache(maxsize=1000)
def _schema(number):
    try:
        with urllib.request.urlopen(f"{REGISTRY}/schemas/ids/{number}", timeout=10) as reply:
            return fastavro.parse_schema(json.loads(json.load(reply)["schema"]))
    except OSError as error:
        if isinstance(error, urllib.error.HTTPError) and error.code == 404:
            return None
        # Any other exception would make a dead letter of every record during an outage.
        raise ConnectionError("the schema registry is unavailable") from error


def decode(value):
    schema = _schema(int.from_bytes(value[1:5])) if value[:1] == b"\x00" else None
    if schema is None:
        raise ValueError("not a record of a registered schema")
    return fastavro.schemaless_reader(io.BytesIO(value[5:]), schema)
