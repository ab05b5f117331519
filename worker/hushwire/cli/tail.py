from contextlib import suppress
from typing import Annotated

import typer

from hushwire.cli._options import ConfigOption


def command(
    config: ConfigOption = None,
    dead_letters: Annotated[
        bool, typer.Option("--dead-letters", help="Show dead letters, not flagged comments.")
    ] = False,
    last: Annotated[
        int, typer.Option(min=0, metavar="N", help="Begin N offsets before each partition's end.")
    ] = 20,
    follow: Annotated[bool, typer.Option(help="Keep showing records as they arrive.")] = True,
) -> None:
    """Show flagged comments, or dead letters, as they arrive."""
    from hushwire.settings import load_settings
    from hushwire.stream.tools.tail import tail

    with suppress(KeyboardInterrupt):
        for entry in tail(load_settings(config), dead_letters, last, follow):
            print(entry, flush=True)
