import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hushwire import HushwireError, Moderator
from hushwire.bundle.bundle import SHIPPED

FORMAT_2 = Path(__file__).parent / "format_2"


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
        (lambda folder: edit(folder, lambda m: m.update(format=1)), "Train it again"),
        (lambda folder: edit(folder, lambda m: m.pop("format")), "damaged: it has no 'format'"),
        (lambda folder: edit(folder, lambda m: m["parts"].pop("table")), 'no part "table"'),
        (lambda folder: edit(folder, lambda m: m["checksums"].update({"../x": ""})), "outside"),
    ],
)
def test_damage_is_found_on_loading(copy, damage, message):
    damage(copy)
    with pytest.raises(HushwireError, match=message):
        Moderator.load(copy)


def test_a_bundle_of_format_2_scores_as_it_did_when_it_was_written():
    then = json.loads(FORMAT_2.with_suffix(".json").read_bytes())
    choices = [({"ensemble": {"members": [name]}}, s) for name, s in then["members"].items()]
    choices += [({"preset": name}, scores) for name, scores in then["presets"].items()]
    for choice, scores in choices:
        now = Moderator.load(FORMAT_2, **choice).score(then["texts"])["toxic"]
        np.testing.assert_allclose(now, scores, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest["passages"].update(window=20),
        lambda manifest: manifest["passages"].update(short_sentence=20),
        lambda manifest: manifest["passages"].update(in_context=[]),
        lambda manifest: manifest["presets"]["balanced"].update(cascade=[]),
    ],
)
def test_the_probes_check_the_whole_pipeline(copy, change):
    edit(copy, change)
    with pytest.raises(HushwireError, match=r"is off by .* probe texts"):
        Moderator.load(copy)


def test_arithmetic_that_has_changed_is_caught_by_the_probes(copy):
    edit(copy, lambda manifest: manifest["members"]["table"].update(slopes=[0.5] * 10))
    with pytest.raises(HushwireError, match=r'member "table" .* is off by .* probe texts'):
        Moderator.load(copy, preset="fast")


def test_serving_imports_nothing_from_the_train_extra():
    script = (
        "import sys, hushwire; hushwire.Moderator.load(preset='accurate').check('you moron');"
        "print({'tensorflow', 'keras', 'onnx', 'sklearn', 'hushwire_trainer'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_no_kernel_is_left_to_compile_when_the_first_comments_come():
    script = """
import hushwire, numba.core.event as event
moderator = hushwire.Moderator.load()
with event.install_recorder("numba:compiler_lock") as recorder:
    moderator.check_all(["you moron " * 200, "", "thanks"])
    moderator.score(["you moron " * 200])
print(len(recorder.buffer))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0\n"


def test_loading_a_model_leaves_no_telemetry(tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    script = "import hushwire; hushwire.Moderator.load().check('you moron')"
    subprocess.run([sys.executable, "-c", script], env=inherited | home, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_kernels_run_where_no_folder_can_hold_their_cache(tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "twice.py").write_text(
        "from hushwire.text.compiled import kernel\n"
        "@kernel\ndef twice(number): return 2 * number\n"
        "print(twice(21), twice.stats.cache_path)"
    )
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "twice.py")
    )
    command = [sys.executable, tmp_path / "twice.py"]
    assert subprocess.check_output(command, env=os.environ | nowhere, text=True) == "42 None\n"
