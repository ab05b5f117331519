"""Options that several of the trainer's commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

RecipeArgument = Annotated[Path, Argument(help="A TOML file that names corpora and members.")]
DataOption = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Where the recipe's paths start; its own folder by default."),
]
VectorsOption = Annotated[
    list[str] | None,
    Option("--vectors", metavar="NAME=PATH", help="A file of word vectors. May be repeated."),
]


def pairs(values: list[str] | None, flag: str) -> dict[str, str]:
    found = {}
    for value in values or []:
        name, equals, rest = value.partition("=")
        if not equals or name in found:
            fault = f"{name} is given twice" if equals else f"write NAME=VALUE, not {value!r}"
            raise BadParameter(fault, param_hint=flag)
        found[name] = rest
    return found


def vector_paths(values: list[str] | None) -> dict[str, Path]:
    return {name: Path(path).expanduser() for name, path in pairs(values, "--vectors").items()}
