"""The `[kafka]` section: where the brokers are, how to log in, and the delivery guarantee."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

from hushwire.schema import Schema
from hushwire.settings.fields import LISTED, Function


def _address(address: str) -> str:
    if not re.fullmatch(r"(\[[^\]]+\]|[\w.-]+)(:\d{1,5})?", address):
        raise ValueError("write each address as host:port")
    return address


def _allowing(*names: str) -> AfterValidator:
    """An allow-list, so that no option of a later client can undo the guarantee either."""
    allowed = {
        "client_dns_lookup", "client_id", "connections_max_idle_ms", "metadata_max_age_ms",
        "proxy_url", "receive_buffer_bytes", "reconnect_backoff_max_ms", "reconnect_backoff_ms",
        "request_timeout_ms", "retry_backoff_ms", "send_buffer_bytes", *names,
    }  # fmt: skip

    def check(options: dict[str, object]) -> dict[str, object]:
        if refused := sorted(options.keys() - allowed):
            raise ValueError(
                f"{', '.join(refused)} is unknown, or would change the delivery guarantee. "
                f"These can be set: {', '.join(sorted(allowed))}"
            )
        return options

    return AfterValidator(check)


Address = Annotated[str, AfterValidator(_address)]
Options = dict[str, Annotated[int | str, Field(union_mode="left_to_right")]]
Protocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]

_CONSUMER_OPTIONS = _allowing(
    "client_rack", "fetch_max_bytes", "fetch_max_wait_ms", "fetch_min_bytes",
    "heartbeat_interval_ms", "max_partition_fetch_bytes", "max_poll_interval_ms",
    "session_timeout_ms",
)  # fmt: skip
_PRODUCER_OPTIONS = _allowing(
    "compression_type", "delivery_timeout_ms", "max_block_ms", "max_request_size",
    "transaction_timeout_ms",
)  # fmt: skip
# Azure Event Hubs takes no more. A broker closes the connection on a request over its limit.
_REQUEST_BYTES = 1_046_528
_SMALLEST_REQUEST_BYTES = 16_384


class KafkaSettings(Schema):
    bootstrap_servers: Annotated[tuple[Address, ...], NoDecode, LISTED] = Field(
        ("localhost:9092",), min_length=1, description="Brokers, as host:port."
    )
    group_id: str = Field("hushwire", min_length=1, description="The consumer group.")
    delivery: Literal["at-least-once", "exactly-once"] = Field(
        "at-least-once", description="Whether a fault may repeat a verdict."
    )
    start: Literal["earliest", "latest"] = Field(
        "earliest", description="Where a group with no committed offsets begins."
    )
    instance_id: str | None = Field(
        None, pattern=r"^[\w.-]{1,200}$", description="A name unique to this static member."
    )
    connect_seconds: float = Field(10, gt=0, description="How long to try to reach a broker.")
    security_protocol: Protocol | None = Field(
        None, description="By default, TLS is on as soon as any ssl_ or sasl_ key is set."
    )
    ssl_ca_file: Path | None = Field(None, description="Trusted authorities; else the system's.")
    ssl_cert_file: Path | None = Field(None, description="The client's certificate (mutual TLS).")
    ssl_key_file: Path | None = Field(None, description="That certificate's private key.")
    ssl_key_password: SecretStr | None = Field(None, description="That key's password.")
    ssl_key_password_file: Path | None = Field(None, description="A file that holds it.")
    ssl_check_hostname: bool = Field(True, description="A certificate must name its broker.")
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = (
        Field(None, description="How to log in.")
    )
    sasl_username: str | None = Field(None, description="The user, for PLAIN and SCRAM.")
    sasl_password: SecretStr | None = Field(None, description="That user's password.")
    sasl_password_file: Path | None = Field(None, description="A file that holds it.")
    sasl_token_provider: Function | None = Field(
        None, description="A module:function that returns an OAUTHBEARER token."
    )
    consumer: Annotated[Options, _CONSUMER_OPTIONS] = Field(
        {}, repr=False, description="Further options of kafka-python's consumer."
    )
    producer: Annotated[Options, _PRODUCER_OPTIONS] = Field(
        {}, repr=False, description="Further options of its producer."
    )

    @property
    def protocol(self) -> Protocol:
        if self.security_protocol:
            return self.security_protocol
        if self.sasl_mechanism:
            return "SASL_SSL"
        return "SSL" if self._uses("ssl_") else "PLAINTEXT"

    @property
    def max_batch_bytes(self) -> int:
        """The largest record batch that fits in a request, beside the names and fields there."""
        names = f"{self.group_id}{self.producer.get('client_id', '')}".encode()
        return int(self.producer.get("max_request_size", _REQUEST_BYTES)) - 2048 - len(names)

    def _uses(self, prefix: str) -> bool:
        return any(getattr(self, key) for key in self.model_fields_set if key.startswith(prefix))

    @field_validator("producer")
    @classmethod
    def _requests_have_room(cls, options: Options) -> Options:
        size = options.get("max_request_size", _REQUEST_BYTES)
        if not isinstance(size, int) or size < _SMALLEST_REQUEST_BYTES:
            raise ValueError(
                f"max_request_size is in bytes, and at least {_SMALLEST_REQUEST_BYTES}"
            )
        return options

    @model_validator(mode="after")
    def _security_is_whole(self) -> Self:
        if self._uses("ssl_") and not self.protocol.endswith("SSL"):
            raise ValueError(f"the ssl_ keys have no effect with {self.protocol}")
        if self.ssl_key_file and not self.ssl_cert_file:
            raise ValueError("ssl_key_file needs ssl_cert_file")
        if (self._uses("sasl_") or "SASL" in self.protocol) and not self.sasl_mechanism:
            raise ValueError("sasl_mechanism is missing")
        if self.sasl_mechanism and "SASL" not in self.protocol:
            raise ValueError(f"sasl_mechanism has no effect with {self.protocol}")
        for secret in ("sasl_password", "ssl_key_password"):
            if getattr(self, secret) and getattr(self, f"{secret}_file"):
                raise ValueError(f"set either {secret} or {secret}_file, not both")
        if self.sasl_mechanism == "OAUTHBEARER":
            if not self.sasl_token_provider:
                raise ValueError("OAUTHBEARER needs sasl_token_provider")
        elif self.sasl_mechanism and not (self.sasl_username and self._uses("sasl_password")):
            raise ValueError(f"{self.sasl_mechanism} needs sasl_username and sasl_password")
        return self
