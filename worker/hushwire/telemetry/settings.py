"""Where metrics are served, and how much is logged."""

from typing import Literal

from pydantic import Field

from hushwire.schema import Schema

LogLevel = Literal["debug", "info", "warning", "error"]


class MetricsSettings(Schema):
    host: str = Field("127.0.0.1", description="The address of /metrics, /healthz and /readyz.")
    port: int = Field(9464, ge=0, le=65535, description="Their port; 0 picks a free one.")


class LogSettings(Schema):
    level: LogLevel = Field("info", description="The least severe message that is logged.")
