"""The files of deploy/, as the programs that they are written for read them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(name):
    """A check may be skipped on a laptop, but never in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: source .ci/tools")
    return path


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compose_services():
    arguments = ["--profile", "*", "config", "--format", "json"]
    return json.loads(run(program("docker-compose"), *arguments, cwd=ROOT))["services"]


def manifests():
    paths = sorted((DEPLOY / "kubernetes").iterdir())
    return [document for path in paths for document in yaml.safe_load_all(path.read_text())]


def manifest(kind):
    [found] = [each for each in manifests() if each["kind"] == kind]
    return found


def pod(kind):
    spec = manifest(kind)["spec"]
    return (spec["jobTemplate"]["spec"] if kind == "CronJob" else spec)["template"]["spec"]


def alerts():
    [group] = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    return group["rules"]


def dashboard():
    return json.loads((DEPLOY / "grafana/dashboards/hushwire.json").read_text())
