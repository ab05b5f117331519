import pytest

from hushwire import Moderator


@pytest.fixture(scope="package")
def moderator():
    return Moderator.load()


@pytest.fixture(scope="package", params=["fast", "balanced", "accurate"])
def any_preset(request):
    return Moderator.load(preset=request.param)
