import subprocess
import sys

import pytest

from hushwire.drafts import draft_of
from hushwire.errors import HushwireError

WRITER = """
import sys
from pathlib import Path
from hushwire.drafts import draft_of
with draft_of(Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""
SMALL_DISK = """
import resource, signal
from hushwire.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
main()
"""


def write(path):
    with draft_of(path) as draft:
        draft.write_text("whole")


def test_the_draft_of_a_killed_process_goes_with_the_next_write_and_a_live_one_stays(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "theirs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        write(tmp_path / "ours")
        assert [path.read_text() for path in tmp_path.rglob("theirs")] == ["half"]
        other.kill()
    write(tmp_path / "ours")
    assert [path.name for path in tmp_path.iterdir()] == ["ours"]


def test_a_failed_write_leaves_the_old_file_and_other_errors_keep_their_name(tmp_path):
    write(tmp_path / "file")
    with pytest.raises(FileNotFoundError), draft_of(tmp_path / "file") as draft:
        draft.write_text((tmp_path / "absent").read_text())
    with pytest.raises(HushwireError, match="file: No space left"), draft_of(tmp_path / "file"):
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


@pytest.mark.usefixtures("moderator")  # So that the kernels are compiled and stored already.
@pytest.mark.parametrize("output", ["out.csv", "out.parquet", None])
def test_score_names_the_file_that_it_had_no_room_for(tmp_path, output):
    rows = (f"{number**9:x} thanks for the review" for number in range(40_000))
    (tmp_path / "in.csv").write_text("\n".join(["text", *rows]))
    command = [sys.executable, "-c", SMALL_DISK, "score", "in.csv", "--preset", "fast"]
    with (tmp_path / "printed").open("w") as printed:
        options = {"cwd": tmp_path, "stdout": printed, "stderr": subprocess.PIPE, "text": True}
        done = subprocess.run(command + ["--output", output] * bool(output), **options)
    named = tmp_path / output if output else "standard output"
    assert (done.returncode, done.stderr) == (1, f"error: cannot write {named}: File too large.\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "printed"]
