import shutil

import pytest
from typer.testing import CliRunner

from hushwire import Moderator
from hushwire.bundle.pointer import follow, history
from hushwire.cli import build_app
from hushwire.errors import HushwireError
from tests.bundles import damage, variant


def hushwire(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def test_promote_and_rollback_move_the_pointer(site, bundles):
    for _ in range(2):
        assert "test@new" in hushwire("promote", bundles["new"], "--to", site.pointer).output
    assert history(site.pointer) == [bundles["old"], bundles["new"]]
    assert "test@old" in hushwire("rollback", site.pointer).output
    with pytest.raises(HushwireError, match="no earlier bundle"):
        hushwire("rollback", site.pointer)
    assert history(site.pointer) == [bundles["old"]]


def test_a_bundle_that_workers_could_not_serve_is_not_promoted(site, bundles, tmp_path):
    with pytest.raises(HushwireError, match="does not match its checksum"):
        hushwire("promote", damage(variant(tmp_path / "bad")), "--to", site.pointer)
    site.write("[policy.review]\nspam = 0.5")
    with pytest.raises(HushwireError, match='"spam", which is no label'):
        hushwire("promote", bundles["new"], "--to", site.pointer, "--config", site.config)
    assert history(site.pointer) == [bundles["old"]]


def test_a_file_that_is_no_pointer_is_never_overwritten(site, bundles):
    site.write("# my settings")
    with pytest.raises(HushwireError, match="is not a pointer"):
        hushwire("promote", bundles["new"], "--to", site.config)
    assert site.config.read_text() == "# my settings"


def test_rollback_leaves_a_damaged_bundle_but_does_not_return_to_one(site, bundles, tmp_path):
    site.point(tmp_path / "deleted", bundles["old"], damage(variant(tmp_path / "bad")))
    hushwire("rollback", site.pointer)
    with pytest.raises(HushwireError, match=r"cannot go back.*no such folder"):
        hushwire("rollback", site.pointer)
    assert follow(site.pointer) == bundles["old"]


def test_init_copies_the_shipped_model_once_to_a_volume_that_may_be_moved(tmp_path, site, bundles):
    hushwire("promote", "--init", "--to", tmp_path / "models/current")
    moved = shutil.move(tmp_path / "models", tmp_path / "elsewhere")
    assert Moderator.load(moved / "current", preset="fast").folder.parent == moved
    assert "left as it is" in hushwire("promote", "--init", "--to", site.pointer).output
    assert history(site.pointer) == [bundles["old"]]
    assert hushwire("promote", "--to", site.pointer).exit_code == 2
