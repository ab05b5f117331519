from typing import Annotated

import typer

from hushwire.cli._options import (
    BundleOption,
    EncodingOption,
    FormatOption,
    PresetOption,
    SeparatorOption,
    TextColumnOption,
)


def command(
    file: Annotated[
        str | None,
        typer.Option("--file", metavar="FILE", help="Stream your own comments, not the samples."),
    ] = None,
    text_column: TextColumnOption = None,
    format: FormatOption = None,
    separator: SeparatorOption = None,
    encoding: EncodingOption = None,
    bundle: BundleOption = None,
    preset: PresetOption = None,
) -> None:
    """Watch comments go through a local Kafka and a real worker."""
    from hushwire.files.options import ReadOptions
    from hushwire.sandbox.demo import run_demo

    options = ReadOptions.from_flags(
        format=format, separator=separator, encoding=encoding, text_column=text_column
    )
    run_demo(file, options, bundle, preset)
