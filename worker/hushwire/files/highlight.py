"""A comment as a terminal may safely show it, with its spans marked."""

import unicodedata
from typing import Any

from rich.text import Text

_ACTION_STYLES = {"allow": "green", "review": "yellow", "remove": "red"}


def action_of(record: dict[str, Any]) -> Text:
    return Text(record["action"].ljust(6), _ACTION_STYLES[record["action"]])


def highlighted(comment: str, record: dict[str, Any]) -> Text:
    # One character for one, so that the spans still fit.
    text = Text("".join(map(_harmless, comment)))
    for span in record["spans"]:
        text.stylize("bold red underline", span["start"], span["end"])
    return text


def _harmless(character: str) -> str:
    if character.isspace():
        return " "
    reorders = unicodedata.bidirectional(character) in ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI")
    return "\ufffd" if reorders or unicodedata.category(character) in ("Cc", "Cs") else character
