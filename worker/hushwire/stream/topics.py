"""The checks made before consuming: the topics exist and may be used, and where the group is."""

import logging

from hushwire.kafka.admin import Admin, PartitionCounts, Topic
from hushwire.kafka.errors import UnavailableError
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.stream import InputSettings, OutputSettings

log = logging.getLogger(__name__)

# How long to wait for news of a topic that someone may only just have created.
_SPREAD_SECONDS = 2


class MissingInputError(UnavailableError):
    """An input topic does not exist."""


def check_inputs(admin: Admin, wanted: InputSettings) -> PartitionCounts:
    names = list(filter(wanted.reads, admin.topic_names()) if wanted.pattern else wanted.topics)
    if not names and wanted.pattern:
        raise MissingInputError(
            f'no topic that this user may see matches input.pattern "{wanted.pattern.pattern}".'
        )
    found = admin.find(names, "READ", _SPREAD_SECONDS)
    if missing := [name for name in names if name not in found]:
        others = [name for name in admin.topic_names() if not name.startswith("__")]
        raise MissingInputError(
            f'the input topic "{missing[0]}" does not exist. Create it, or set input.topics. '
            f"The broker has: {', '.join(others[:20]) or 'no topics'}."
        )
    return found


def prepare_outputs(admin: Admin, output: OutputSettings, partitions: int) -> dict[str, Topic]:
    """Describe the output topics, having created any that is missing."""
    if output.create_topics:
        found = admin.find(output.topics, "WRITE")
        if missing := [name for name in output.topics if name not in found]:
            retention_ms = int(output.retention_days * 86_400_000)
            admin.create(missing, partitions, {"retention.ms": str(retention_ms)})
    found = admin.find(output.topics, "WRITE", _SPREAD_SECONDS)
    if missing := [name for name in output.topics if name not in found]:
        why = (
            "were deleted"
            if output.create_topics
            else "do not exist, and output.create_topics is off"
        )
        raise UnavailableError(f"these output topics {why}: {', '.join(missing)}")
    return admin.describe(found)


def place_group(
    admin: Admin, kafka: KafkaSettings, inputs: PartitionCounts, recreated: bool
) -> None:
    """Log the group's backlog, having moved a new group to the end if the settings say so."""
    # Asked first, so that neither answer can be newer than the commits and offsets that follow.
    ids, has_run = admin.topic_ids(list(inputs)), admin.has_had_members(kafka.group_id)
    committed = admin.committed(kafka.group_id)
    starts, ends = admin.bounds(inputs, partial=True)
    partitions = {(topic, number) for topic, count in inputs.items() for number in range(count)}
    # Deleting a topic deletes its commits, which does not make the group a new one.
    new = not (committed.keys() & partitions or recreated or (has_run and not committed))
    if leaderless := [f"{topic}:{number}" for topic, number in sorted(partitions - ends.keys())]:
        # Where such a partition ends now can never be found out, and a guess could skip comments.
        then = "from their earliest record" if new else "from the group's commits"
        message = f"partitions with no leader will be read when they have one, {then}"
        log.warning(message, extra={"partitions": leaderless})
    if new and ends and kafka.start == "latest":
        # Committed, rather than left to the consumer's reset rule: that rule would skip to the
        # end again after a crash, on a new partition, and when retention overtakes the group.
        admin.commit(kafka.group_id, committed := ends, ids)
    backlog = sum(max(end - max(starts[at], committed.get(at, 0)), 0) for at, end in ends.items())
    message = f"new group, starting from the {kafka.start} record" if new else "resuming"
    details = {"group": kafka.group_id, "topics": sorted(inputs), "backlog": backlog}
    log.info(message, extra=details)
