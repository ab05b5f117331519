from pathlib import Path
from typing import Annotated

import typer

from hushwire.cli._options import ConfigOption


def command(
    pointer: Annotated[
        Path, typer.Argument(metavar="POINTER", help="The file that model.bundle names.")
    ],
    config: ConfigOption = None,
) -> None:
    """Undo the last promotion."""
    from hushwire.runtime.promotion import rollback
    from hushwire.settings import load_settings

    print(f"{pointer} now names {rollback(pointer, load_settings(config))}.")
