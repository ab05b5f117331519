"""Sets up this checkout, with nothing but Python, and runs something in it.

    python3 dev.py demo       the demo; any other hushwire command works in the same way
    python3 dev.py test       the tests; further arguments go to pytest
    python3 dev.py check      the linters, the type checker and the rules for imports
    python3 dev.py bench NAME a module of benchmarks/, with its peers installed

Everything is installed into .venv, by uv, at the versions that pyproject.toml pins.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")

EVERYTHING = ["--extra", "train"]
TEACHERS = ["--extra", "teach"]
CHECKS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
TRAINING = {"compare", "evaluate", "export", "fetch", "retrain", "teach", "train"}


def run(*command: str | Path, cwd: Path | None = ROOT) -> None:
    process = subprocess.Popen(command, cwd=cwd)
    while process.poll() is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            continue  # The command got it too, and may be cleaning up.
    if process.returncode:
        sys.exit(process.returncode)


def install(*selection: str) -> None:
    if not shutil.which("uv", path=BIN):
        print("Setting up .venv. This happens once.", file=sys.stderr)
        venv.create(BIN.parent, with_pip=True, symlinks=os.name != "nt")
        run(BIN / "python", "-m", "pip", "install", "--quiet", "uv")
    os.environ["UV_PROJECT_ENVIRONMENT"] = str(BIN.parent)
    run(BIN / "uv", "sync", "--quiet", "--inexact", "--python", BIN / "python", *selection)


def main(name: str = "--help", *arguments: str) -> None:
    if name == "test":
        install(*EVERYTHING)
        workers = ["--numprocesses", "logical", "--maxprocesses", "4", "--dist", "loadfile"]
        run(BIN / "pytest", *workers, *arguments)
    elif name == "check":
        install(*EVERYTHING)
        for program, *options in CHECKS:
            run(BIN / program, *options)
    elif name == "bench" and arguments:
        # PyTorch is some gigabytes, so it comes only when Detoxify is asked for.
        torch = any("detoxify" in argument for argument in arguments)
        install(*EVERYTHING, "--group", "bench", *(TEACHERS if torch else []))
        run(BIN / "python", "-m", f"benchmarks.{arguments[0]}", *arguments[1:])
    elif name in ("--help", "-h", "bench"):
        print(__doc__)
    else:
        install("--no-dev", *EVERYTHING * (name in TRAINING), *TEACHERS * (name == "teach"))
        run(BIN / "hushwire", name, *arguments, cwd=None)


if __name__ == "__main__":
    if not (3, 11) <= sys.version_info < (3, 15):
        sys.exit("error: Hushwire needs Python 3.11 to 3.14.")
    main(*sys.argv[1:])
