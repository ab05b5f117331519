"""A child process that cannot outlive this one, however this one ends."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

# Its standard input ends when we die, even by SIGKILL, on every operating system.
_GUARD = """
import os, shutil, signal, sys, time
try:
    os.kill(int(sys.stdin.read()), getattr(signal, "SIGKILL", signal.SIGTERM))
    time.sleep(0.5)
finally:
    shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class ChildProcess:
    """Runs a command with its output in `log`. If we die first, the log's folder goes with it."""

    def __init__(
        self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self._log = log
        # Sessions of their own keep Ctrl-C from reaching them, so that we choose the order.
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARD, str(log.parent)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=log.parent,
                env=env,
                start_new_session=True,
            )
        assert self._guard.stdin is not None
        self._guard.stdin.write(str(self.process.pid).encode())

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")

    def stop(self, patience: float = 30) -> None:
        """Ask it to end, and kill it after `patience` seconds."""
        self.process.terminate()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        with self._guard:
            self._guard.kill()
