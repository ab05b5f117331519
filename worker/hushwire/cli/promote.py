from pathlib import Path
from typing import Annotated

import typer

from hushwire.cli._options import ConfigOption


def command(
    pointer: Annotated[
        Path, typer.Option("--to", metavar="POINTER", help="The file that model.bundle names.")
    ],
    bundle: Annotated[
        Path | None, typer.Argument(metavar="BUNDLE", help="The bundle's folder.")
    ] = None,
    init: Annotated[
        bool,
        typer.Option(
            "--init", help="Only start a missing pointer; with no BUNDLE, at the shipped model."
        ),
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Check a bundle, and make it the one that running workers serve."""
    from hushwire.runtime.promotion import initialise, promote
    from hushwire.settings import load_settings

    if init:
        model = initialise(pointer, bundle, load_settings(config))
    elif bundle:
        model = promote(bundle, pointer, load_settings(config))
    else:
        raise typer.BadParameter("name a bundle, or pass --init.", param_hint="BUNDLE")
    print(f"{pointer} now names {model}." if model else f"{pointer} exists, and is left as it is.")
