from contextlib import closing

import pytest

from hushwire.settings.kafka import KafkaSettings
from tests.stream.rig import Rig


@pytest.fixture
def rig(broker):
    with closing(Rig(broker.address, partitions=3)) as made:
        yield made


@pytest.fixture
def kafka(broker):
    return KafkaSettings(bootstrap_servers=broker.address, consumer={"fetch_max_wait_ms": 20})
