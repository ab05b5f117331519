import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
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


def test_a_bundle_of_format_1_scores_as_it_did_when_it_was_written():
    then = {
        "YOU NUMPTY WAZZOCK": [0.97366, 0.76952],
        "thhe pagge needs moore": [0.00976, 0.01029],
        "youarerightaboutthepillockandxqzmore": [0.95399, 0.22393],
        "thump the w4zz0ck": [0.89493, 0.78626],
    }
    now = Moderator.load(Path(__file__).parent / "format_1", preset="both").score(list(then))
    np.testing.assert_allclose(now.matrix, list(then.values()), atol=1e-4)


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


def test_loading_compiled_kernels_does_not_start_the_compiler():
    script = "import sys, hushwire; hushwire.Moderator.load().check('you moron ' * 200);"
    script += "print({'scipy.linalg', 'numba.np.arraymath'} & set(sys.modules))"
    said = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert said[1] == "set()\n"


def test_no_kernel_is_left_to_compile_when_the_first_long_comment_comes():
    script = "import hushwire; hushwire.Moderator.load(preset='fast');"
    script += "from hushwire.scoring.passages import _rudest_starts as k; print(len(k.signatures))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"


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
