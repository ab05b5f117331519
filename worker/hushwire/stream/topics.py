"""The checks made before consuming: topics exist, may be used, and take records of what size."""

import logging
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from hushwire.settings import Settings
from hushwire.stream.clients import UnavailableError

log = logging.getLogger(__name__)
Partitions = dict[str, int]
_USUAL_LIMIT = 1_048_588


class MissingInputError(UnavailableError):
    """An input topic does not exist."""


@dataclass(frozen=True)
class OutputTopic:
    name: str
    partitions: int
    max_bytes: int
    compacted: bool


def check_inputs(admin: KafkaAdminClient, settings: Settings) -> Partitions:
    wanted = settings.input
    names = list(filter(wanted.reads, admin.list_topics()) if wanted.pattern else wanted.topics)
    if not names and wanted.pattern:
        raise MissingInputError(
            f'no topic that this user may see matches input.pattern "{wanted.pattern.pattern}".'
        )
    found = usable(admin, names, "READ")
    if missing := [name for name in names if name not in found]:
        others = sorted(name for name in admin.list_topics() if not name.startswith("__"))
        raise MissingInputError(
            f'the input topic "{missing[0]}" does not exist. Create it, or set input.topics. '
            f"The broker has: {', '.join(others[:20]) or 'no topics'}."
        )
    return found


def prepare_outputs(
    admin: KafkaAdminClient, settings: Settings, inputs: Partitions
) -> dict[str, OutputTopic]:
    names = settings.output.topics
    found = usable(admin, names, "WRITE")
    if missing := [name for name in names if name not in found]:
        _create(admin, settings, missing, max(inputs.values()))
        found = usable(admin, names, "WRITE")
    resources = [ConfigResource("topic", name) for name in names]
    # A topic whose settings this user may not read comes back with none.
    described = admin.describe_configs(resources, config_filter="all")["topic"]
    outputs = {}
    for name in names:
        if name not in found:
            raise UnavailableError(f'the output topic "{name}" is not ready.')
        config = {key: entry["value"] for key, entry in described.get(name, {}).items()}
        outputs[name] = OutputTopic(
            name,
            partitions=found[name],
            max_bytes=int(config.get("max.message.bytes", _USUAL_LIMIT)),
            compacted="compact" in config.get("cleanup.policy", ""),
        )
    return outputs


def offsets_at(admin: KafkaAdminClient, topics: Partitions, end: bool) -> dict[TopicPartition, int]:
    spec = OffsetSpec.LATEST if end else OffsetSpec.EARLIEST
    specs = {TopicPartition(name, n): spec for name, count in topics.items() for n in range(count)}
    # Not the last stable offset, which lags for a moment behind a transaction that has committed.
    found = admin.list_partition_offsets(specs, isolation_level="read_uncommitted")
    return {partition: answer.offset for partition, answer in found.items()}


def place_group(admin: KafkaAdminClient, settings: Settings, inputs: Partitions) -> int:
    """Log and return the group's backlog, having moved a new group to the end if so told."""
    group = settings.kafka.group_id
    committed = admin.list_group_offsets(group)[group]
    starts, ends = offsets_at(admin, inputs, end=False), offsets_at(admin, inputs, end=True)
    new = not committed.keys() & ends.keys()
    if new and settings.kafka.start == "latest":
        # Committed, rather than left to the consumer's reset rule: that rule would skip to the
        # end again after a crash, on a new partition, and when retention overtakes the group.
        committed = {tp: OffsetAndMetadata(end, "", -1) for tp, end in ends.items()}
        for error in admin.alter_group_offsets(group, committed).values():
            # The second means that another member has joined, and so has done this already.
            if error not in (errors.NoError, errors.UnknownMemberIdError):
                raise error(group)
    starts |= {tp: max(at.offset, starts[tp]) for tp, at in committed.items() if tp in starts}
    backlog = sum(max(end - starts[tp], 0) for tp, end in ends.items())
    message = f"new group, starting from the {settings.kafka.start} record" if new else "resuming"
    log.info(message, extra={"group": group, "topics": sorted(inputs), "backlog": backlog})
    return backlog


def usable(admin: KafkaAdminClient, names: list[str], operation: str) -> Partitions:
    """Those of the topics that exist. Raises if one may not be used."""
    found = {}
    for topic in admin.describe_topics(names):
        name, error = topic["name"], errors.for_code(topic["error_code"])
        if error is errors.UnknownTopicOrPartitionError:
            continue
        if error not in (errors.NoError, errors.TopicAuthorizationFailedError):
            raise error(name)
        allowed = topic.get("authorized_operations")
        if error is not errors.NoError or (allowed and not {operation, "ALL"} & set(allowed)):
            raise UnavailableError(f'this user needs {operation} permission on the topic "{name}".')
        found[name] = len(topic["partitions"])
    return found


def _create(admin: KafkaAdminClient, settings: Settings, names: list[str], partitions: int) -> None:
    if not settings.output.create_topics:
        raise UnavailableError(
            f"these output topics do not exist, and output.create_topics is off: {', '.join(names)}"
        )
    configs = {"retention.ms": str(int(settings.output.retention_days * 86_400_000))}
    shape: dict[str, Any] = {"num_partitions": partitions, "configs": configs}
    for topic in admin.create_topics(dict.fromkeys(names, shape), raise_errors=False)["topics"]:
        error = errors.for_code(topic["error_code"])
        if error is errors.NoError:
            log.info("created a topic", extra={"topic": topic["name"], "partitions": partitions})
        elif error is not errors.TopicAlreadyExistsError:
            raise UnavailableError(
                f"cannot create the output topics ({', '.join(names)}): "
                f"{topic['error_message'] or error.__name__}. Create them, or give this user "
                "CREATE permission."
            )
    admin.wait_for_topics(names)
