import json
import os
import shutil
import subprocess
import sys

import numba
import pytest

from hushwire import HushwireError, Moderator
from hushwire.bundle.bundle import SHIPPED
from hushwire.text.compiled import kernel


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_folder_that_is_no_bundle_is_named(tmp_path):
    with pytest.raises(HushwireError, match="nowhere is not a bundle: there is no such folder"):
        Moderator.load(tmp_path / "nowhere")
    with pytest.raises(HushwireError, match=r"it has no manifest\.json"):
        Moderator.load(tmp_path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: os.truncate(folder / "table.npz", 100), "table.npz does not match"),
        (lambda folder: (folder / "blame.npy").unlink(), "blame.npy is missing"),
        (lambda folder: os.truncate(folder / "manifest.json", 100), "manifest.json is damaged"),
        (lambda folder: edit(folder, lambda m: m.update(format=99)), "Upgrade Hushwire"),
        (lambda folder: edit(folder, lambda m: m["parts"].pop("table")), 'no part "table"'),
        (lambda folder: edit(folder, lambda m: m["checksums"].update({"../x": ""})), "outside"),
    ],
)
def test_damage_is_found_on_loading(copy, damage, message):
    damage(copy)
    with pytest.raises(HushwireError, match=message):
        Moderator.load(copy)


def test_arithmetic_that_has_changed_is_caught_by_the_probes(copy):
    edit(copy, lambda manifest: manifest["members"]["table"].update(slopes=[0.5] * 6))
    with pytest.raises(HushwireError, match=r'member "table" .* is off by .* probe texts'):
        Moderator.load(copy, preset="fast")


def test_serving_imports_nothing_from_the_train_extra():
    script = (
        "import sys, hushwire; hushwire.Moderator.load(preset='accurate').check('you moron');"
        "print({'tensorflow', 'keras', 'onnx', 'sklearn', 'hushwire_trainer'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_loading_a_model_leaves_no_telemetry(tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    script = "import hushwire; hushwire.Moderator.load().check('you moron')"
    subprocess.run([sys.executable, "-c", script], env=inherited | home, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_kernels_run_where_no_folder_can_hold_their_cache(monkeypatch):
    def unwritable(_):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", unwritable)

    @kernel
    def double(number):
        return 2 * number

    assert double(21) == 42
    assert double.stats.cache_path is None
