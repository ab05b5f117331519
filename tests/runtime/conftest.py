import pytest

from hushwire.bundle import pointer
from hushwire.runtime.model import LiveModel
from hushwire.settings import load_settings
from hushwire.telemetry.metrics import Metrics
from tests.bundles import variant


@pytest.fixture(scope="package")
def bundles(tmp_path_factory):
    """`harsh` flags everything."""
    home = tmp_path_factory.mktemp("bundles")
    shifts = {"old": 0, "new": 0, "harsh": 30}
    return {name: variant(home / name, shift) for name, shift in shifts.items()}


class Site:
    """A pointer and a settings file, as an operator has them."""

    def __init__(self, folder, first):
        self.pointer, self.config = folder / "current", folder / "hushwire.toml"
        self.metrics = Metrics()
        self.point(first)
        self.write("")

    def point(self, *bundles):
        pointer.write(self.pointer, list(bundles))

    def write(self, toml):
        self.config.write_text(toml)

    def settings(self):
        return load_settings(self.config, model={"bundle": self.pointer, "preset": "fast"})

    def start(self):
        return LiveModel(self.settings(), self.metrics, self.config)

    def value(self, name, *labels):
        return self.metrics.snapshot().get((f"hushwire_{name}", labels))


@pytest.fixture
def site(tmp_path, bundles):
    return Site(tmp_path, bundles["old"])
