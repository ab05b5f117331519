import pytest

from tests.http.rig import serving


@pytest.fixture(scope="session")
def client():
    """A server with the default settings and the fast preset."""
    with serving() as running:
        yield running
