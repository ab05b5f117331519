"""The errors that the reader, the writer and the admin raise."""

from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from hushwire.errors import HushwireError

_MISCONFIGURED = {
    errors.ClusterAuthorizationFailedError: (
        "the broker refuses idempotent writes: this user needs WRITE permission on the output "
        "topics and, on some clusters, IDEMPOTENT_WRITE permission on the cluster"
    ),
    errors.FencedInstanceIdError: "another worker has joined with the same kafka.instance_id",
    errors.GroupAuthorizationFailedError: "this user needs READ permission on the group",
    errors.InconsistentGroupProtocolError: "the group has members that are not Hushwire workers",
    errors.InvalidSessionTimeoutError: "the broker refuses kafka.consumer.session_timeout_ms",
    errors.TransactionalIdAuthorizationFailedError: (
        "exactly-once needs WRITE permission on transactional ids that begin with the group's name"
    ),
}


class UnavailableError(HushwireError):
    """Kafka can't be used just now. That ends a start, but a running worker tries again."""


class TopicSettingsError(UnavailableError):
    """The broker will not create a topic with these settings."""


class RequestError(HushwireError):
    """A request failed. `misconfigured` names the cause, if no retry could ever succeed."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(str(cause))
        self.transient = isinstance(cause, errors.RetriableError)
        # By name, as the producer passes some errors on only in the text of another.
        named = (why for kind, why in _MISCONFIGURED.items() if kind.__name__ in str(cause))
        self.misconfigured = next(named, None)


class TooLargeError(RequestError):
    """A topic refused `size` bytes as too many for one record batch."""

    def __init__(self, topic: str, size: int) -> None:
        super().__init__(ValueError(f"{topic} refused a batch of {size} bytes"))
        self.topic, self.size = topic, size


@contextmanager
def translated() -> Iterator[None]:
    """Raise any of the library's errors as a RequestError."""
    try:
        yield
    except errors.KafkaError as error:
        raise RequestError(error) from None
