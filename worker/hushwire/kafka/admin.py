"""Topics, their offsets, and a group's commits."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar
from uuid import UUID

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from hushwire.kafka.connection import connect
from hushwire.kafka.errors import TopicSettingsError, UnavailableError, translated
from hushwire.kafka.positions import Position, spelled
from hushwire.kafka.records import Offsets
from hushwire.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)
PartitionCounts = dict[str, int]
Answer = TypeVar("Answer")
_USUAL_LIMIT = 1_048_588
# Brokers take half a minute to give up on a frozen controller, and create no topic until then.
_FAILOVER_SECONDS = 60
_PAUSE_SECONDS = 0.1
_SETTINGS_REFUSED = (
    errors.InvalidConfigurationError, errors.InvalidRequestError, errors.PolicyViolationError
)  # fmt: skip


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    max_bytes: int
    compacted: bool


class Admin:
    """Use it in a `with` block. It takes the consumer's route to the brokers, such as a proxy.

    Each call outlasts the failure of a broker, and raises only if the cluster does not recover.
    """

    def __init__(self, kafka: KafkaSettings) -> None:
        known = KafkaAdminClient.DEFAULT_CONFIG
        options = {name: value for name, value in kafka.consumer.items() if name in known}
        self._client = connect(KafkaAdminClient, kafka, **options)
        self._brokers, self._max_batch_bytes = self._client._manager, kafka.max_batch_bytes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def topic_names(self) -> list[str]:
        return sorted(self._ask(self._client.list_topics))

    def find(self, names: list[str], operation: str, wait: float = 0) -> PartitionCounts:
        """Those of the topics that exist. Raises if this user may not READ or WRITE one.

        A broker hears of a new topic late, so wait up to `wait` seconds for one that should exist.
        """
        deadline = time.monotonic() + wait
        while True:
            found = self._ask(lambda: self._find(names, operation))
            if found.keys() >= set(names) or time.monotonic() >= deadline:
                return found
            time.sleep(_PAUSE_SECONDS)

    def describe(self, topics: PartitionCounts) -> dict[str, Topic]:
        """A topic whose settings this user may not read is taken to have Kafka's defaults."""
        found = {}
        for name, config in self._ask(lambda: self._configs(list(topics))).items():
            limit = min(int(config.get("max.message.bytes", _USUAL_LIMIT)), self._max_batch_bytes)
            compacted = "compact" in config.get("cleanup.policy", "")
            found[name] = Topic(name, topics[name], limit, compacted)
        return found

    def create(self, names: list[str], partitions: int, configs: dict[str, str]) -> None:
        """Returns once they all exist, whoever made them."""
        self._ask(lambda: self._create(names, partitions, configs))
        if late := set(names) - self.find(names, "DESCRIBE", _FAILOVER_SECONDS).keys():
            raise UnavailableError(f'the topic "{min(late)}" was created, but has not appeared.')

    def bounds(self, topics: PartitionCounts, partial: bool = False) -> tuple[Offsets, Offsets]:
        """Where each partition starts and ends. `partial` leaves out those with no leader."""
        return self._ask(lambda: self._bounds(topics, partial))

    def topic_ids(self, names: list[str]) -> dict[str, str]:
        """Brokers before Kafka 2.8 give none."""
        topics = self._ask(lambda: self._client.describe_topics(names))
        return {t["name"]: spelled(UUID(t["topic_id"])) for t in topics if t.get("topic_id")}

    def has_had_members(self, group: str) -> bool:
        """Kafka forgets a group with no members and no commits, by default within ten minutes."""
        return bool(
            self._ask(lambda: self._client.describe_groups([group]))[group]["protocol_type"]
        )

    def committed(self, group: str) -> Offsets:
        commits = self._ask(lambda: self._client.list_group_offsets(group))[group]
        return {key: at.offset for key, at in commits.items()}

    def commit(self, group: str, offsets: Offsets, topic_ids: dict[str, str]) -> None:
        """Set a group's offsets. It does nothing once the group has a member."""
        commits = {
            TopicPartition(topic, number): Position(topic_ids.get(topic), at).as_commit()
            for (topic, number), at in offsets.items()
        }

        def attempt() -> None:
            for error in self._client.alter_group_offsets(group, commits).values():
                if error not in (errors.NoError, errors.UnknownMemberIdError):
                    raise error(group)

        self._ask(attempt)

    @translated()
    def _ask(self, attempt: Callable[[], Answer]) -> Answer:
        deadline = time.monotonic() + _FAILOVER_SECONDS
        while True:
            try:
                return attempt()
            except (errors.RetriableError, errors.UnknownBrokerIdError):
                if time.monotonic() > deadline:
                    raise
            time.sleep(_PAUSE_SECONDS)
            self._brokers.run(self._brokers.look_again)

    def _find(self, names: list[str], operation: str) -> PartitionCounts:
        found = {}
        for topic in self._client.describe_topics(names):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.UnknownTopicOrPartitionError:
                continue
            if error not in (errors.NoError, errors.TopicAuthorizationFailedError):
                raise error(name)
            allowed = topic.get("authorized_operations")
            if error is not errors.NoError or (allowed and not {operation, "ALL"} & set(allowed)):
                raise UnavailableError(
                    f'this user needs {operation} permission on the topic "{name}".'
                )
            found[name] = len(topic["partitions"])
        return found

    def _configs(self, names: list[str]) -> dict[str, dict[str, Any]]:
        # The library's own call hides errors, so that an unknown topic seems to have no settings.
        resources = [ConfigResource("topic", name) for name in names]
        request = self._client._describe_configs_request(resources)
        results = self._brokers.run(self._brokers.send, request).results
        for each in results:
            if issubclass(error := errors.for_code(each.error_code), errors.RetriableError):
                raise error(each.resource_name)
        return {each.resource_name: {c.name: c.value for c in each.configs} for each in results}

    def _create(self, names: list[str], partitions: int, configs: dict[str, str]) -> None:
        # Any broker passes this on, or says that it is not the controller. The library would ask
        # whichever the metadata names, which is one at random, and may be frozen.
        self._client._controller_id = self._brokers.least_loaded_node()
        wanted = {name: {"num_partitions": partitions, "configs": configs} for name in names}
        for topic in self._client.create_topics(wanted, raise_errors=False)["topics"]:
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                log.info("created a topic", extra={"topic": name, "partitions": partitions})
            elif issubclass(error, errors.RetriableError):
                raise error(name)
            elif error is not errors.TopicAlreadyExistsError:
                reason = (topic["error_message"] or error.__name__).rstrip(".")
                advice = "Create it yourself"
                if issubclass(error, errors.AuthorizationError):
                    advice += ", or give this user CREATE permission"
                kind = TopicSettingsError if error in _SETTINGS_REFUSED else UnavailableError
                raise kind(f'cannot create the topic "{name}": {reason}. {advice}.')

    def _bounds(self, topics: PartitionCounts, partial: bool) -> tuple[Offsets, Offsets]:
        partitions = [TopicPartition(name, n) for name in topics for n in range(topics[name])]
        by_leader = self._brokers.run(self._client._async_get_leader_for_partitions, partitions)
        leaderless = by_leader.get(-1, ())
        if leaderless and not partial:
            raise errors.LeaderNotAvailableError("{}:{} has no leader".format(*min(leaderless)))

        def offsets(spec: OffsetSpec) -> Offsets:
            # Not the last stable offset, which for a moment lags behind a committed transaction.
            specs = {partition: spec for partition in partitions if partition not in leaderless}
            found = self._client.list_partition_offsets(specs, isolation_level="read_uncommitted")
            return {partition: answer.offset for partition, answer in found.items()}

        return offsets(OffsetSpec.EARLIEST), offsets(OffsetSpec.LATEST)
