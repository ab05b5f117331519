from typing import Annotated

import typer

from hushwire.cli import _options as shared


def command(
    file: Annotated[
        str | None,
        typer.Option("--file", metavar="FILE", help="Stream your own comments, not the samples."),
    ] = None,
    text_column: shared.TextColumnOption = None,
    format: shared.FormatOption = None,
    separator: shared.SeparatorOption = None,
    encoding: shared.EncodingOption = None,
    bundle: shared.BundleOption = None,
    preset: shared.PresetOption = None,
) -> None:
    """Watch comments go through a local Kafka and a real worker."""
    from hushwire.files.options import ReadOptions
    from hushwire.sandbox.demo import run_demo

    options = ReadOptions.from_flags(format, separator, encoding, text_column)
    run_demo(file, options, bundle, preset)
