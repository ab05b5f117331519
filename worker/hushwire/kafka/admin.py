"""Topics, their offsets, and a group's commits."""

import logging
from dataclasses import dataclass
from typing import Self

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from hushwire.kafka.connection import connect
from hushwire.kafka.errors import UnavailableError, translated
from hushwire.kafka.reader import as_commits
from hushwire.kafka.records import Offsets
from hushwire.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)
PartitionCounts = dict[str, int]
_USUAL_LIMIT = 1_048_588


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    max_bytes: int
    compacted: bool


class Admin:
    """Use it in a `with` block. It takes the consumer's route to the brokers, such as a proxy."""

    def __init__(self, kafka: KafkaSettings) -> None:
        known = KafkaAdminClient.DEFAULT_CONFIG
        options = {name: value for name, value in kafka.consumer.items() if name in known}
        self._client = connect(KafkaAdminClient, kafka, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @translated()
    def topic_names(self) -> list[str]:
        return sorted(self._client.list_topics())

    @translated()
    def find(self, names: list[str], operation: str) -> PartitionCounts:
        """Those of the topics that exist. Raises if this user may not READ or WRITE one."""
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

    @translated()
    def describe(self, topics: PartitionCounts) -> dict[str, Topic]:
        """A topic whose settings this user may not read is taken to have Kafka's defaults."""
        resources = [ConfigResource("topic", name) for name in topics]
        described = self._client.describe_configs(resources, config_filter="all")["topic"]
        found = {}
        for name, partitions in topics.items():
            config = {key: entry["value"] for key, entry in described.get(name, {}).items()}
            limit = int(config.get("max.message.bytes", _USUAL_LIMIT))
            found[name] = Topic(
                name, partitions, limit, "compact" in config.get("cleanup.policy", "")
            )
        return found

    @translated()
    def create(self, names: list[str], partitions: int, configs: dict[str, str]) -> None:
        """Returns once they all exist, whoever made them."""
        wanted = {name: {"num_partitions": partitions, "configs": configs} for name in names}
        for topic in self._client.create_topics(wanted, raise_errors=False)["topics"]:
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                log.info("created a topic", extra={"topic": name, "partitions": partitions})
            elif error is not errors.TopicAlreadyExistsError:
                raise UnavailableError(
                    f"cannot create the output topics ({', '.join(names)}): "
                    f"{topic['error_message'] or error.__name__}. Create them, or give this user "
                    "CREATE permission."
                )
        self._client.wait_for_topics(names)

    @translated()
    def bounds(self, topics: PartitionCounts) -> tuple[Offsets, Offsets]:
        """Where each partition starts, and where it ends."""
        partitions = [TopicPartition(name, n) for name in topics for n in range(topics[name])]

        def offsets(spec: OffsetSpec) -> Offsets:
            # Not the last stable offset, which for a moment lags behind a committed transaction.
            specs = dict.fromkeys(partitions, spec)
            found = self._client.list_partition_offsets(specs, isolation_level="read_uncommitted")
            return {partition: answer.offset for partition, answer in found.items()}

        return offsets(OffsetSpec.EARLIEST), offsets(OffsetSpec.LATEST)

    @translated()
    def committed(self, group: str) -> Offsets:
        return {key: at.offset for key, at in self._client.list_group_offsets(group)[group].items()}

    @translated()
    def commit(self, group: str, offsets: Offsets) -> None:
        """Set a group's offsets. It does nothing once the group has a member."""
        for error in self._client.alter_group_offsets(group, as_commits(offsets)).values():
            if error not in (errors.NoError, errors.UnknownMemberIdError):
                raise error(group)
