import gc
import os
import shutil
import threading
import weakref
from pathlib import Path

import pytest

from hushwire import Moderator
from hushwire.errors import HushwireError
from hushwire.runtime import watch
from hushwire.runtime.model import LiveModel
from hushwire.settings import load_settings
from tests.bundles import damage, variant
from tests.stream.rig import ABUSE, KIND, eventually

RAID = "purple garden furniture"
BLOCK = f'[policy]\nblock = ["{RAID}"]\n'


def test_a_moved_pointer_swaps_the_model_and_frees_the_old_one(site, bundles):
    live = site.start()
    assert live.judge([ABUSE]).model == "test@old"
    old = weakref.ref(live.moderator)
    site.point(bundles["old"], bundles["new"])
    gc.disable()  # The worker freezes the collector, so counting references has to be enough.
    try:
        live.refresh()
        assert old() is None
    finally:
        gc.enable()
    assert live.judge([ABUSE]).model == "test@new"
    models = [labels[0] for name, labels in site.metrics.snapshot() if name.endswith("model_info")]
    assert models == ["test@new"]
    live.refresh()
    assert site.value("reloads_total", "bundle", "ok") == 1


def test_a_moved_link_or_a_replaced_folder_is_followed_too(site, bundles, tmp_path):
    site.pointer.unlink()
    site.pointer.symlink_to(bundles["old"])
    live = site.start()
    site.pointer.unlink()
    site.pointer.symlink_to(variant(tmp_path / "linked"))
    live.refresh()
    assert live.moderator.model == "test@linked"
    shutil.rmtree(tmp_path / "linked")
    variant(tmp_path / "moved").rename(tmp_path / "linked")
    live.refresh()
    assert live.moderator.model == "test@moved"


@pytest.mark.parametrize("fault", ["damaged", "missing", "no pointer", "not a pointer", "preset"])
def test_a_bad_bundle_leaves_the_old_one_serving_until_it_is_put_right(
    site, bundles, tmp_path, fault, caplog
):
    live, bad = site.start(), tmp_path / "bad"
    site.point(bundles["old"], bad)
    if fault == "damaged":
        damage(variant(bad))
    elif fault == "preset":
        only = {"only": live.moderator.manifest.presets["fast"].model_dump(mode="json")}
        variant(bad, presets=only, default_preset="only")
    elif fault == "no pointer":
        site.pointer.unlink()
    elif fault == "not a pointer":
        site.pointer.write_text("something else")
    live.refresh()
    live.refresh()
    assert live.judge([ABUSE]).model == "test@old"
    assert site.value("reload_failing", "bundle") == 1
    assert site.value("reloads_total", "bundle", "failed") == 1
    [error] = [record for record in caplog.records if record.levelname == "ERROR"]
    assert "the bundle has no preset" in error.cause or str(tmp_path) in error.cause

    site.point(bundles["old"])
    live.refresh()
    assert site.value("reload_failing", "bundle") == 0


def test_a_bundle_that_was_still_being_copied_is_tried_again(site, bundles, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "_RETRY_SECONDS", 0)
    live = site.start()
    site.point(damage(variant(tmp_path / "slow")))
    live.refresh()
    assert live.moderator.model == "test@old"
    shutil.copy(bundles["old"] / "vocabulary.npz", tmp_path / "slow")
    live.refresh()
    assert (live.moderator.model, site.value("reload_failing", "bundle")) == ("test@slow", 0)


def test_a_start_on_a_bad_bundle_serves_the_one_before_and_says_so(site, bundles, tmp_path):
    site.point(bundles["old"], bundles["new"], damage(variant(tmp_path / "bad")))
    assert site.start().moderator.model == "test@new"
    assert site.value("reload_failing", "bundle") == 1
    site.point(tmp_path / "bad")
    with pytest.raises(HushwireError, match="does not match its checksum"):
        site.start()


def test_verdicts_go_on_while_a_bundle_loads(site, bundles, monkeypatch):
    site.write("[live]\npoll_seconds = 0.02")
    loading, finish = threading.Event(), threading.Event()

    def slowly(*arguments):
        loading.set()
        finish.wait(30)
        return Moderator(*arguments)

    with site.start() as live:
        monkeypatch.setattr("hushwire.runtime.loading.Moderator", slowly)
        site.point(bundles["new"])
        assert loading.wait(30)
        assert live.judge([ABUSE]).model == "test@old"
        finish.set()
        eventually(lambda: live.judge([ABUSE]).model == "test@new")


def test_a_new_policy_applies_and_outlives_a_swap(site, bundles):
    live = site.start()
    before = live.judge([RAID])
    site.write(BLOCK)
    live.refresh()
    after = live.judge([RAID, KIND])
    assert (before.flagged.tolist(), after.flagged.tolist()) == ([False], [True, False])
    assert after.policy != before.policy
    site.point(bundles["new"])
    live.refresh()
    swapped = live.judge([RAID])
    assert (swapped.model, swapped.policy, swapped.flagged[0]) == ("test@new", after.policy, True)


@pytest.mark.parametrize(
    "toml", ["[policy", "[policy]\nblok = []", "[policy.review]\ntoxik = 0.5", None]
)
def test_a_bad_policy_leaves_the_old_one_and_does_not_stop_a_swap(site, bundles, toml):
    site.write(BLOCK)
    live = site.start()
    site.config.unlink() if toml is None else site.write(toml)
    site.point(bundles["new"])
    live.refresh()
    verdicts = live.judge([RAID])
    assert (verdicts.model, verdicts.flagged[0]) == ("test@new", True)
    assert site.value("reload_failing", "policy") == 1
    site.write("")
    live.refresh()
    assert (live.judge([RAID]).flagged[0], site.value("reload_failing", "policy")) == (False, 0)


def test_a_file_caught_half_written_is_not_taken_up(site, monkeypatch):
    site.write(BLOCK)
    live = site.start()
    site.write("")
    monkeypatch.setattr(watch.time, "sleep", lambda _: site.write(BLOCK + "# saved"))
    live.refresh()
    assert live.judge([RAID]).flagged[0]
    assert site.value("reloads_total", "policy", "ok") == 1


def test_a_replaced_process_starts_with_the_policy_on_file(site):
    stale = site.settings()
    site.write(BLOCK)
    assert LiveModel(stale, site.metrics, site.config).judge([RAID]).flagged[0]


def test_a_policy_that_came_through_a_pipe_is_kept(site):
    reader, writer = os.pipe()
    os.write(writer, BLOCK.encode())
    os.close(writer)
    config = Path(f"/dev/fd/{reader}")
    live = LiveModel(load_settings(config, model={"preset": "fast"}), site.metrics, config)
    os.close(reader)
    assert live.judge([RAID]).flagged[0]


def test_a_change_that_needs_a_restart_is_mentioned(site, caplog):
    live = site.start()
    site.write('[kafka]\ngroup_id = "other"')
    live.refresh()
    assert [r.sections for r in caplog.records if r.levelname == "WARNING"] == [["kafka"]]
