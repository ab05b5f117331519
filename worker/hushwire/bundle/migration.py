"""Rewrites what an earlier Hushwire stored as today's format, in memory. Files never change."""

from typing import Any

Fields = dict[str, Any]

OLDEST_FORMAT = 2
PASSAGES_OF_FORMAT_2 = {
    "window": 128,
    "overlap": 16,
    "excerpt": 23,
    "nearness": (3, 5, 7, 8, 10, 8, 7, 5, 3),
    "full_weight_from": 1600,
}


def migrate_manifest(fields: Fields) -> Fields:
    return _from_format_2(fields) if fields["format"] == 2 else fields


def migrate_parts(fields: Fields) -> Fields:
    """For anything that lists `parts`: a manifest, a training run or one of its checkpoints."""
    for part in fields["parts"].values():
        if "pipeline" in part["uses"]:
            part["uses"]["reader"] = part["uses"].pop("pipeline")
        reading = part["options"].pop("reading", {})
        if reading.get("long") == "truncate":
            part["options"]["first_words"] = reading["window"]
    return fields


def _from_format_2(fields: Fields) -> Fields:
    parts, probes = migrate_parts(fields)["parts"].values(), fields["probes"]
    readers = ["vocabulary", *(p["uses"]["reader"] for p in parts if "reader" in p["uses"])]
    # Its probes were scored by the members alone, which the pipeline equals on one passage only.
    short = [at for at, text in enumerate(probes["texts"]) if len(text) <= 128]
    return fields | {
        "format": 3,
        "readers": list(dict.fromkeys(readers)),
        "passages": PASSAGES_OF_FORMAT_2,
        "reference": {
            preset: {fields["labels"][0]: shares} for preset, shares in fields["reference"].items()
        },
        "probes": {
            "texts": [probes["texts"][at] for at in short],
            "members": {name: [s[at] for at in short] for name, s in probes["scores"].items()},
            "presets": {},
        },
    }
