import pytest
from hypothesis import HealthCheck, settings

from hushwire import Moderator
from hushwire.sandbox.broker import LocalBroker

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def broker():
    """One real Kafka for the whole run. Use topics of your own, and never stop it."""
    with LocalBroker() as kafka:
        yield kafka


@pytest.fixture(scope="session")
def moderator():
    return Moderator.load()


@pytest.fixture(scope="session", params=["fast", "balanced", "accurate"])
def any_preset(request):
    return Moderator.load(preset=request.param)
