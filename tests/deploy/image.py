"""A stand-in for a container engine: it follows the Dockerfile inside a folder of its own."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from tests.deploy.files import DEPLOY, ROOT, run

# How installers reach their packages on this machine. Nothing else of it is passed on.
_INSTALLERS = re.compile(
    r"HOME|XDG_CACHE_HOME|(PIP|UV|SSL)_\w+|\w+_(PROXY|CA_BUNDLE)", re.IGNORECASE
)


def _steps(target):
    """The instructions of a stage, after those of the stages that it starts from."""
    stages = {}
    for line in (DEPLOY / "Dockerfile").read_text().splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "FROM":
            base, name = rest.split(" AS ")
            steps = stages[name] = list(stages.get(base, []))
        elif line and not line.startswith("#"):
            steps.append((instruction, rest))
    return stages[target]


def _copy_context(destination):
    lines = (ROOT / ".dockerignore").read_text().split()
    assert lines[0] == "*"
    for name in (line[1:] for line in lines if line.startswith("!")):
        if (ROOT / name).is_dir():
            junk = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, destination / name, ignore=junk)
        else:
            shutil.copy(ROOT / name, destination)


class Image:
    """With `resolve_only`, the last step works out what it would install, and installs nothing."""

    def __init__(self, target, root, resolve_only=False):
        self.root, self.env = root, {"PATH": os.defpath}
        for instruction, rest in _steps(target):
            if instruction == "COPY":
                self.log = self._build(re.match(r"--from=(\S+)", rest)[1], resolve_only)
            elif instruction == "ENV":
                self.env |= self._variables(rest)
            elif instruction in ("ENTRYPOINT", "CMD", "USER", "EXPOSE"):
                setattr(self, instruction.lower(), json.loads(rest))
            else:
                assert rest.startswith("useradd"), "only the step that needs root is left out"

    def _inside(self, text):
        """Images in one folder share their installer, as they would share its layer."""
        places = {"uv": self.root.parent / "uv"}
        return re.sub(r"/opt/(\w+)", lambda at: str(places.get(at[1], self.root / at[1])), text)

    def _variables(self, line):
        pairs = (pair.split("=", 1) for pair in shlex.split(self._inside(line)))
        return {name: Template(value).substitute(self.env) for name, value in pairs}

    def _build(self, stage, resolve_only):
        (self.root / "python").symlink_to(Path(sys.executable).resolve())
        env = {name: value for name, value in os.environ.items() if _INSTALLERS.fullmatch(name)}
        env["PATH"], folder, steps = f"{self.root}:{os.defpath}", self.root, _steps(stage)
        for step in steps:
            instruction, rest = step
            if instruction == "ENV":
                env |= self._variables(rest)
            elif instruction == "WORKDIR":
                (folder := Path(self._inside(rest))).mkdir(parents=True)
            elif step == ("COPY", ". ."):
                _copy_context(folder)
            else:
                assert instruction == "RUN", step
                script = self._inside(rest)
                if step == steps[-1]:
                    # Compiling every module of TensorFlow would take longer than all the rest.
                    script += " --dry-run" if resolve_only else " --no-compile-bytecode"
                if step != steps[0] or not (self.root.parent / "uv").exists():
                    log = run("sh", "-c", f"exec 2>&1; {script}", env=env, cwd=folder)
        shutil.rmtree(folder)  # The final stage has the installed packages, and no source.
        return log


class Host:
    """Starts containers' commands. `places` gives, for each path or address in them, ours."""

    def __init__(self, places):
        self._places, self._processes = places, []
        names = "|".join(map(re.escape, places))
        self._pattern = re.compile(rf"(?<![\w/.-])({names})(?![\w-])")

    def mapped(self, text):
        return self._pattern.sub(lambda match: str(self._places[match[0]]), text)

    def start(self, image, entrypoint, arguments, env):
        command = [*(entrypoint or image.entrypoint), *(arguments or image.cmd)]
        own = str(image.root)
        env = {
            name: value if own in value else self.mapped(value)
            for name, value in (image.env | env).items()
        }
        self._processes.append(subprocess.Popen([*map(self.mapped, command)], env=env, cwd="/"))
        return self._processes[-1]

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
