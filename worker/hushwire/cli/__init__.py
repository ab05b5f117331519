"""The command line. Each module of this package is one command, in a function named `command`.

Other packages add theirs through the `hushwire.commands` entry point. A command imports what it
needs inside its function, which keeps `--help` quick.
"""

import pkgutil
import sys
from importlib import import_module
from importlib.metadata import entry_points, version
from typing import Annotated, NoReturn

import typer

from hushwire.errors import HushwireError

_EXTRAS = dict.fromkeys(["torch", "transformers"], "train,teach") | dict.fromkeys(
    ["anyascii", "jinja2", "keras", "matplotlib", "onnx", "tensorflow", "tf2onnx", "tomli_w",
     "wordcloud"], "train",
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("hushwire"))
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find cyberbullying in a stream of comments."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for package in [__name__, *(point.value for point in entry_points(group="hushwire.commands"))]:
        for module in pkgutil.iter_modules(import_module(package).__path__):
            if not module.name.startswith("_"):
                app.command(module.name)(import_module(f"{package}.{module.name}").command)
    return app


def _fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(1)


def main() -> None:
    try:
        build_app()(prog_name="hushwire")
    except (HushwireError, OSError) as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(error.name or "")):
            raise
        _fail(f'this command needs {error.name}. In the checkout, run: pip install ".[{extra}]"')
