"""Where the HTTP server listens, whom it answers and how much it takes on."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import NoDecode

from hushwire.schema import Schema
from hushwire.settings.fields import LISTED, Names


def _usable(key: SecretStr) -> SecretStr:
    text = key.get_secret_value()
    if not text or not all("!" <= character <= "~" for character in text):
        raise ValueError("a key is one or more printable ASCII characters, with no spaces")
    return key


Keys = Annotated[tuple[Annotated[SecretStr, AfterValidator(_usable)], ...], NoDecode, LISTED]


class HttpSettings(Schema):
    host: str = Field("127.0.0.1", min_length=1, description="The address to listen on.")
    port: int = Field(8080, ge=0, le=65535, description="The port; 0 picks a free one.")
    api_keys: Keys = Field((), description="Keys that may score comments.")
    feedback_keys: Keys = Field((), description="Keys that may score and also give feedback.")
    allow_anyone: bool = Field(False, description="Listen beyond loopback with no keys set.")
    max_body_bytes: int = Field(1 << 20, ge=1, description="A larger request gets 413.")
    max_queue: int = Field(1024, ge=1, description="Requests that may wait; the next gets 429.")
    languages: Names = Field(
        ("en",), min_length=1, description="What the model reads, for Perspective's clients."
    )
