"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

ConfigOption = Annotated[
    Path | None, Option("--config", metavar="FILE", help="A TOML file of settings.")
]
BundleOption = Annotated[
    Path | None,
    Option("--bundle", metavar="FOLDER", help="A model bundle, in place of the shipped one."),
]
PresetOption = Annotated[
    str | None,
    Option("--preset", metavar="NAME", help="One of the bundle's presets, such as fast."),
]
DeviceOption = Annotated[str | None, Option("--device", metavar="NAME", help="auto, cpu or cuda.")]
FormatOption = Annotated[
    Literal["csv", "tsv", "jsonl", "parquet", "lines"] | None,
    Option("--format", help="The input's format, where its name does not tell."),
]
SeparatorOption = Annotated[
    str | None,
    Option("--separator", metavar="CHAR", help="What separates cells: a character, or 'tab'."),
]
EncodingOption = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="For input that is not UTF-8: cp1252, utf-16, ..."),
]
TextColumnOption = Annotated[
    str | None, Option("--text-column", metavar="NAME", help="The column that holds the comments.")
]
