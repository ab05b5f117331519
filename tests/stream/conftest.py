from contextlib import closing

import pytest

from tests.stream.rig import MODES, Rig


@pytest.fixture
def rig(broker):
    with closing(Rig(broker.address)) as made:
        yield made


@pytest.fixture(params=MODES)
def either(broker, request):
    """The behaviour suite runs once in each delivery mode."""
    with closing(Rig(broker.address, request.param)) as made:
        yield made
