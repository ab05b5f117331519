"""Importing and using Hushwire changes nothing that a host program relies on."""

import subprocess
import sys

HOST = """
import csv, gc, locale, logging, os, pkgutil, signal, socket, sys
from importlib import import_module


def state():
    return {
        "csv": (csv.field_size_limit(), csv.list_dialects()),
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "garbage collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "interpreter": (sys.getrecursionlimit(), sys.getswitchinterval(), sys.excepthook),
        "locale": locale.setlocale(locale.LC_ALL),
        "logging": (logging.root.level, [*logging.root.handlers], logging.getLoggerClass()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "sockets": socket.getdefaulttimeout(),
        "streams": (sys.stdin, sys.stdout, sys.stderr),
    }


# The libraries come first, as in a host that uses them too: their own changes are not Hushwire's.
import kafka, numba, onnxruntime, pyarrow, sklearn, xgboost

before = state()

import hushwire
from hushwire.files.scoring import score_table
from hushwire.files.table import open_table
from pathlib import Path

for module in pkgutil.walk_packages(hushwire.__path__, "hushwire."):
    if not module.name.endswith("__main__"):
        import_module(module.name)
with open_table("comments.csv") as table:
    score_table(hushwire.Moderator.load(preset="fast"), table, Path("scored.csv"))

print([name for name, value in state().items() if value != before[name]])
"""


def test_importing_every_module_and_scoring_a_file_leaves_the_process_as_it_was(tmp_path):
    (tmp_path / "comments.csv").write_text(f'id,text\n1,"you idiot"\n2,{"long " * 50_000}\n')
    host = subprocess.run(
        [sys.executable, "-c", HOST], cwd=tmp_path, capture_output=True, text=True
    )
    assert host.stdout == "[]\n", host.stderr
