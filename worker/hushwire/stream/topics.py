"""The checks made before consuming: the topics exist and may be used, and where the group is."""

import logging

from hushwire.kafka.admin import Admin, PartitionCounts, Topic
from hushwire.kafka.errors import UnavailableError
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.stream import InputSettings, OutputSettings

log = logging.getLogger(__name__)


class MissingInputError(UnavailableError):
    """An input topic does not exist."""


def check_inputs(admin: Admin, wanted: InputSettings) -> PartitionCounts:
    names = list(filter(wanted.reads, admin.topic_names()) if wanted.pattern else wanted.topics)
    if not names and wanted.pattern:
        raise MissingInputError(
            f'no topic that this user may see matches input.pattern "{wanted.pattern.pattern}".'
        )
    found = admin.find(names, "READ")
    if missing := [name for name in names if name not in found]:
        others = [name for name in admin.topic_names() if not name.startswith("__")]
        raise MissingInputError(
            f'the input topic "{missing[0]}" does not exist. Create it, or set input.topics. '
            f"The broker has: {', '.join(others[:20]) or 'no topics'}."
        )
    return found


def prepare_outputs(admin: Admin, output: OutputSettings, partitions: int) -> dict[str, Topic]:
    """Describe the output topics, having created any that is missing."""
    found = admin.find(output.topics, "WRITE")
    if missing := [name for name in output.topics if name not in found]:
        if not output.create_topics:
            raise UnavailableError(
                "these output topics do not exist, and output.create_topics is off: "
                + ", ".join(missing)
            )
        retention_ms = int(output.retention_days * 86_400_000)
        admin.create(missing, partitions, {"retention.ms": str(retention_ms)})
        found = admin.find(output.topics, "WRITE")
    if missing := [name for name in output.topics if name not in found]:
        raise UnavailableError(f'the output topic "{missing[0]}" is not ready.')
    return admin.describe(found)


def place_group(admin: Admin, kafka: KafkaSettings, inputs: PartitionCounts) -> None:
    """Log the group's backlog, having moved a new group to the end if the settings say so."""
    committed = admin.committed(kafka.group_id)
    starts, ends = admin.bounds(inputs)
    new = not committed.keys() & ends.keys()
    if new and kafka.start == "latest":
        # Committed, rather than left to the consumer's reset rule: that rule would skip to the
        # end again after a crash, on a new partition, and when retention overtakes the group.
        admin.commit(kafka.group_id, committed := ends)
    backlog = sum(max(end - max(starts[at], committed.get(at, 0)), 0) for at, end in ends.items())
    message = f"new group, starting from the {kafka.start} record" if new else "resuming"
    details = {"group": kafka.group_id, "topics": sorted(inputs), "backlog": backlog}
    log.info(message, extra=details)
