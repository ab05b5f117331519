"""The document from which Google's client libraries build their methods."""

from functools import cache
from typing import Any

from pydantic.json_schema import models_json_schema

from hushwire.http.perspective import messages

VERSION = "v1alpha1"

_METHODS: dict[str, tuple[type[messages.Message], type[messages.Message]]] = {
    "analyze": (messages.AnalyzeCommentRequest, messages.AnalyzeCommentResponse),
    "suggestscore": (messages.SuggestCommentScoreRequest, messages.SuggestCommentScoreResponse),
}
# A client refuses to send a parameter that is not listed. All but the key are ignored.
_PARAMETERS = {
    "key": "string", "alt": "string", "fields": "string", "quotaUser": "string",
    "prettyPrint": "boolean",
}  # fmt: skip


def document(root_url: str) -> dict[str, Any]:
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": f"commentanalyzer:{VERSION}",
        "name": "commentanalyzer",
        "version": VERSION,
        "title": "Hushwire's Perspective API",
        "protocol": "rest",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "basePath": "",
        "parameters": {
            name: {"type": kind, "location": "query"} for name, kind in _PARAMETERS.items()
        },
        "schemas": _schemas(),
        "resources": {"comments": {"methods": {name: _method(name) for name in _METHODS}}},
    }


def _method(name: str) -> dict[str, Any]:
    request, response = _METHODS[name]
    return {
        "id": f"commentanalyzer.comments.{name}",
        "path": f"{VERSION}/comments:{name}",
        "httpMethod": "POST",
        "parameters": {},
        "parameterOrder": [],
        "request": {"$ref": request.__name__},
        "response": {"$ref": response.__name__},
    }


@cache
def _schemas() -> dict[str, Any]:
    _, schemas = models_json_schema(
        [(model, "validation") for pair in _METHODS.values() for model in pair],
        ref_template="{model}",
    )
    return {name: {"id": name, **_plain(schema)} for name, schema in schemas["$defs"].items()}


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """A JSON Schema in the discovery format, which has no unions and few keywords."""
    schema = schema | schema.get("anyOf", [{}])[0]
    plain = {key: schema[key] for key in ("$ref", "type", "enum", "description") if key in schema}
    plain |= {
        key: _plain(schema[key]) for key in ("items", "additionalProperties") if key in schema
    }
    if "properties" in schema:
        plain["properties"] = {name: _plain(each) for name, each in schema["properties"].items()}
    return plain
