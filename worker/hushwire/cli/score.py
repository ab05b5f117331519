from pathlib import Path
from typing import Annotated

import typer

from hushwire.cli import _options as shared
from hushwire.cli._startup import loading_for_good
from hushwire.errors import HushwireError


def command(
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE",
            help="CSV, TSV, JSON Lines, Parquet or plain lines, gzipped or not; - reads standard "
            "input.",
        ),
    ] = None,
    text: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="COMMENT", help="Score this, not a file. May be repeated."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the rows, with their scores, to a .csv, .tsv, .jsonl or .parquet file.",
        ),
    ] = None,
    text_column: shared.TextColumnOption = None,
    format: shared.FormatOption = None,
    separator: shared.SeparatorOption = None,
    encoding: shared.EncodingOption = None,
    config: shared.ConfigOption = None,
    bundle: shared.BundleOption = None,
    preset: shared.PresetOption = None,
    device: shared.DeviceOption = None,
) -> None:
    """Score comments, and print one JSON line for each."""
    if (file is None) == (not text):
        raise HushwireError('give one of: a file, - for standard input, or --text "a comment".')
    if text and output:
        raise HushwireError("--output writes a file's rows back, so it needs a file, not --text.")

    with loading_for_good():
        from hushwire.files.scoring import score_table, score_texts
        from hushwire.files.table import ReadOptions, open_table
        from hushwire.scoring.moderator import Moderator
        from hushwire.settings import load_settings

    options = ReadOptions.from_flags(format, separator, encoding, text_column)
    settings = load_settings(config, model={"bundle": bundle, "preset": preset, "device": device})

    @loading_for_good()
    def load() -> Moderator:
        return Moderator(settings.model, settings.policy)

    if text:
        score_texts(load(), text)
        return
    with open_table(file or "-", options) as table:
        table.text_column()  # A wrong column is reported before the model takes time to load.
        score_table(load(), table, output)
