"""Finding out that an input topic was created again while no worker ran.

Kafka drops a deleted topic's commits, and soon the group too. Only the verdicts remember it.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec

from hushwire.kafka.admin import Admin, PartitionCounts
from hushwire.kafka.errors import RequestError, UnavailableError
from hushwire.kafka.reader import Reader
from hushwire.settings import Settings

# Enough to get past the transaction markers and tombstones at a partition's end.
_LAST_OFFSETS = 200


class _Source(msgspec.Struct):
    topic: str
    topic_id: str


class _Verdict(msgspec.Struct):
    source: _Source


def former_topic_ids(admin: Admin, settings: Settings, inputs: PartitionCounts) -> dict[str, str]:
    """The inputs with no commits that the last verdicts know only by another id, and that id."""
    unread = inputs.keys() - {topic for topic, _ in admin.committed(settings.kafka.group_id)}
    if not unread:
        return {}
    known = defaultdict(set)
    for topic in filter(None, (*settings.output.flagged_topics, settings.output.verdict_topic)):
        # A worker need not be allowed to read its outputs.
        with suppress(UnavailableError, RequestError):
            for source in _last_sources(admin, settings, topic):
                known[source.topic].add(source.topic_id)
    ids = admin.topic_ids(list(unread))
    return {name: min(known[name]) for name in ids if known[name] and ids[name] not in known[name]}


def _last_sources(admin: Admin, settings: Settings, topic: str) -> Iterator[_Source]:
    starts, ends = admin.bounds(admin.find([topic], "READ"), partial=True)
    starts = {at: max(starts[at], end - _LAST_OFFSETS) for at, end in ends.items()}
    if starts == ends:
        return
    with closing(Reader(settings.kafka)) as reader:
        for records in reader.read(starts, ends, patience=5):
            for value in records.values:
                with suppress(ValueError, RecursionError):
                    yield msgspec.json.decode(value or b"", type=_Verdict).source
