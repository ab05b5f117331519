"""Connecting any of kafka-python's clients, with the settings' security."""

import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from kafka import errors
from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import SecretStr

from hushwire.errors import HushwireError
from hushwire.kafka.brokers import LOGIN_REFUSED, Brokers
from hushwire.kafka.errors import UnavailableError
from hushwire.runtime.hooks import load_hook
from hushwire.settings.kafka import KafkaSettings
from hushwire.telemetry.logs import describe, muted

Client = TypeVar("Client")
REQUEST_MS = 10_000


def connect(kind: Callable[..., Client], kafka: KafkaSettings, **options: Any) -> Client:
    """Make a consumer, producer or admin client, or say why the brokers can't be reached."""
    brokers = Brokers()
    defaults = {
        "bootstrap_servers": list(kafka.bootstrap_servers),
        "bootstrap_timeout_ms": int(kafka.connect_seconds * 1000),
        "client_id": "hushwire",
        "kafka_client": brokers.open,
        "reconnect_backoff_max_ms": 1000,
        "request_timeout_ms": REQUEST_MS,
        **_security(kafka),
    }
    try:
        with muted("kafka"):  # The error raised below says it once, and more clearly.
            return kind(**defaults | options)
    except (errors.KafkaError, ValueError, TypeError) as error:
        # A constructor that fails leaves its thread and sockets behind.
        if brokers.client:
            brokers.client.close()
        if isinstance(error, errors.KafkaConfigurationError | ValueError | TypeError):
            raise HushwireError(f"the Kafka client refused its options: {error}") from None
        raise UnavailableError(_explain(kafka, brokers.cause or str(error))) from None
    finally:
        brokers.starting = False


def _explain(kafka: KafkaSettings, cause: str) -> str:
    servers = ", ".join(kafka.bootstrap_servers)
    if LOGIN_REFUSED in cause:
        return (
            f"Kafka at {servers} refused the {kafka.sasl_mechanism} login: authentication failed. "
            "Check the user and the password or token."
        )
    advice = "Check kafka.bootstrap_servers and the security settings."
    if "certificate" in cause.lower():
        advice = "Check kafka.ssl_ca_file, and kafka.ssl_cert_file if the broker asks for one."
    elif "ECONNREFUSED" in cause:
        cause = "connection refused"
        advice = "Check kafka.bootstrap_servers, or start a local one with `hushwire broker`."
    return f"cannot reach Kafka at {servers} over {kafka.protocol}: {cause.rstrip('.')}. {advice}"


def _security(kafka: KafkaSettings) -> dict[str, Any]:
    """Files are read at each connection, so a renewed secret or certificate needs no restart."""
    options: dict[str, Any] = {
        "security_protocol": kafka.protocol,
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.sasl_username,
        "sasl_plain_password": _secret(kafka.sasl_password, kafka.sasl_password_file),
    }
    if kafka.protocol.endswith("SSL"):
        options["ssl_context"] = _tls(kafka)
    if kafka.sasl_token_provider:
        fetch = load_hook(kafka.sasl_token_provider, "kafka.sasl_token_provider")
        options["sasl_oauth_token_provider"] = _Tokens(fetch)
    return options


def _secret(value: SecretStr | None, file: Path | None) -> str | None:
    if file is None:
        return value.get_secret_value() if value else None
    try:
        return file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise HushwireError(f"cannot read the secret in {file}: {cause}") from None


def _tls(kafka: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=kafka.ssl_ca_file)
    except OSError as error:
        raise HushwireError(f"cannot load kafka.ssl_ca_file {kafka.ssl_ca_file}: {error}") from None
    context.check_hostname = kafka.ssl_check_hostname
    if kafka.ssl_cert_file:
        # With no password at all, OpenSSL would wait for one at the terminal.
        password = _secret(kafka.ssl_key_password, kafka.ssl_key_password_file) or ""
        try:
            context.load_cert_chain(kafka.ssl_cert_file, kafka.ssl_key_file, password)
        except OSError as error:
            raise HushwireError(
                f"cannot load the certificate {kafka.ssl_cert_file} and its key: {error}. "
                "Both must be PEM files, and an encrypted key needs kafka.ssl_key_password."
            ) from None
    return context


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, fetch: Callable[[], str]) -> None:
        self._fetch = fetch

    def token(self) -> str:
        try:
            return self._fetch()
        except Exception as error:
            # The client would log the message, which may hold a credential.
            cause = f"kafka.sasl_token_provider raised {describe(error)}"
            raise errors.KafkaConnectionError(cause) from None
