from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="attack, toxicity, glove, fasttext. By default, all."),
    ] = None,
    out: Annotated[Path, Option("--out", metavar="FOLDER", help="Where files go.")] = Path("data"),
    mirror: Annotated[
        str | None,
        Option("--mirror", metavar="URL", help="A folder on the web with files of the same names."),
    ] = None,
) -> None:
    """Download the paper's corpora and word vectors."""
    from hushwire_trainer.data.fetch import fetch

    fetch(names or [], out, mirror)
