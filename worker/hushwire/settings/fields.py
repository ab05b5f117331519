"""Types of field that several sections share."""

import json
from typing import Annotated

from pydantic import BeforeValidator, Field
from pydantic_settings import NoDecode


def _listed(value: object) -> object:
    """Let a list be written as `a,b`, which is how environment variables usually hold one."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [item.strip() for item in value.split(",") if item.strip()]


LISTED = BeforeValidator(_listed)
Names = Annotated[tuple[str, ...], NoDecode, LISTED]
Function = Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]
