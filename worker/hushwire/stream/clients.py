"""Connecting any of kafka-python's clients, with the settings' security."""

import logging
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from kafka import errors
from kafka.net.compat import KafkaNetClient
from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import SecretStr

from hushwire.errors import HushwireError
from hushwire.stream.hooks import load_hook
from hushwire.stream.settings import KafkaSettings
from hushwire.telemetry.logs import describe

Client = TypeVar("Client")
REQUEST_MS = 10_000


class UnavailableError(HushwireError):
    """Kafka can't be used just now. That ends a start, but a running worker tries again."""


def connect(kind: Callable[..., Client], kafka: KafkaSettings, **options: Any) -> Client:
    """Make a consumer, producer or admin client, or say why the brokers can't be reached."""
    networks: list[Any] = []

    def network(**configs: Any) -> Any:
        networks.append(KafkaNetClient(**configs))
        return networks[-1]

    chosen = {
        "bootstrap_servers": list(kafka.bootstrap_servers),
        "bootstrap_timeout_ms": int(kafka.connect_seconds * 1000),
        "client_id": "hushwire",
        "kafka_client": network,
        "reconnect_backoff_max_ms": 1000,
        "request_timeout_ms": REQUEST_MS,
        **_security(kafka),
        **options,
    }
    servers = ", ".join(kafka.bootstrap_servers)
    with _Causes() as causes:
        try:
            return kind(**chosen)
        except (errors.KafkaError, ValueError, TypeError) as error:
            # A constructor that fails leaves its thread and sockets behind.
            for opened in networks:
                opened.close()
            if isinstance(error, errors.SaslAuthenticationFailedError):
                raise UnavailableError(
                    f"Kafka at {servers} refused the {kafka.sasl_mechanism} login: authentication "
                    "failed. Check the user and the password or token."
                ) from None
            if isinstance(error, errors.KafkaConfigurationError | ValueError | TypeError):
                raise HushwireError(f"the Kafka client refused its options: {error}") from None
            raise UnavailableError(
                f"cannot reach Kafka at {servers} over {kafka.protocol}: {causes.first or error}. "
                f"{_advice(causes.first)}"
            ) from None


def _advice(cause: str) -> str:
    if "certificate" in cause.lower():
        return "Check kafka.ssl_ca_file, and kafka.ssl_cert_file if the broker asks for one."
    if "refused" in cause.lower():
        return "Check kafka.bootstrap_servers, or start a local one with `hushwire broker`."
    return "Check kafka.bootstrap_servers and the security settings."


class _Causes(logging.Handler):
    """Any failure to connect is raised as a time-out. The cause is only in the client's log."""

    first = ""

    def __enter__(self) -> "_Causes":
        logging.getLogger("kafka").addHandler(self)
        logging.getLogger("kafka").propagate = False
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("kafka").removeHandler(self)
        logging.getLogger("kafka").propagate = True

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, Exception) and not self.first:
                self.first = str(argument).removeprefix("KafkaConnectionError: ")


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
