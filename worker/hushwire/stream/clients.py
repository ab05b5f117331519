"""Connecting any of kafka-python's clients, with the settings' security."""

import logging
import ssl
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Self, TypeVar

from kafka import KafkaAdminClient, errors
from kafka.net.compat import KafkaNetClient
from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import SecretStr

from hushwire.errors import HushwireError
from hushwire.settings.kafka import KafkaSettings
from hushwire.stream.hooks import load_hook
from hushwire.stream.transport import repair_transports
from hushwire.telemetry.logs import describe

Client = TypeVar("Client")
REQUEST_MS = 10_000
_LOGIN_REFUSED = errors.SaslAuthenticationFailedError.__name__


class UnavailableError(HushwireError):
    """Kafka can't be used just now. That ends a start, but a running worker tries again."""


def connect(kind: Callable[..., Client], kafka: KafkaSettings, **options: Any) -> Client:
    """Make a consumer, producer or admin client, or say why the brokers can't be reached."""
    repair_transports()
    with _Attempt() as attempt:
        chosen = {
            "bootstrap_servers": list(kafka.bootstrap_servers),
            "bootstrap_timeout_ms": int(kafka.connect_seconds * 1000),
            "client_id": "hushwire",
            "kafka_client": attempt.open_network,
            "reconnect_backoff_max_ms": 1000,
            "request_timeout_ms": REQUEST_MS,
            **_security(kafka),
            **options,
        }
        try:
            return kind(**chosen)
        except (errors.KafkaError, ValueError, TypeError) as error:
            # A constructor that fails leaves its thread and sockets behind.
            if attempt.network:
                attempt.network.close()
            if isinstance(error, errors.KafkaConfigurationError | ValueError | TypeError):
                raise HushwireError(f"the Kafka client refused its options: {error}") from None
            raise UnavailableError(_explain(kafka, attempt.cause or str(error))) from None


def connect_admin(kafka: KafkaSettings) -> "closing[KafkaAdminClient]":
    """It takes the consumer's route to the brokers, such as a proxy."""
    known = KafkaAdminClient.DEFAULT_CONFIG
    options = {name: value for name, value in kafka.consumer.items() if name in known}
    return closing(connect(KafkaAdminClient, kafka, **options))


def _explain(kafka: KafkaSettings, cause: str) -> str:
    servers = ", ".join(kafka.bootstrap_servers)
    if _LOGIN_REFUSED in cause:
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


class _Attempt(logging.Handler):
    """Any failure to connect is raised as a time-out. The cause is only in the client's log."""

    cause = ""
    network: Any = None

    def open_network(self, **configs: Any) -> Any:
        self.network = KafkaNetClient(**configs)
        return self.network

    def __enter__(self) -> Self:
        logging.getLogger("kafka").addHandler(self)
        logging.getLogger("kafka").propagate = False
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("kafka").removeHandler(self)
        logging.getLogger("kafka").propagate = True

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, Exception):
                cause = str(argument).removeprefix("KafkaConnectionError: ")
                # Asking again would not help with these, and may lock the account.
                final = _LOGIN_REFUSED in cause or "CERTIFICATE_VERIFY_FAILED" in cause
                if final or not self.cause:
                    self.cause = cause
                if final and self.network:
                    self.network._manager.closed = True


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
