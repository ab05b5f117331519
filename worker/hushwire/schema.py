"""The base of every model that is read from a user's file."""

from pydantic import BaseModel, ConfigDict


class Schema(BaseModel):
    """Immutable, and refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)
