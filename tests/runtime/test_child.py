import subprocess
import sys
import time

import psutil

PARENT = """
import pathlib, sys, time
from hushwire.runtime.child import ChildProcess
command = [sys.executable, "-c", "import time; time.sleep(120)"]
child = ChildProcess(command, pathlib.Path(sys.argv[1]))
print(child.process.pid, flush=True)
time.sleep(120)
"""


def test_the_child_and_its_folder_go_when_the_parent_is_killed(tmp_path):
    folder = tmp_path / "child"
    folder.mkdir()
    command = [sys.executable, "-c", PARENT, folder / "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    while folder.exists():
        time.sleep(0.05)
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
