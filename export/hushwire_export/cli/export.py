from pathlib import Path
from typing import Annotated

import typer


def command(
    run: Annotated[Path, typer.Argument(help="A folder that `hushwire train` wrote.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder. It must not exist yet.")],
) -> None:
    """Write a bundle, after checking each member against the model that it came from."""
    from hushwire_export.export import export

    manifest = export(run, out)
    print(f"Wrote {manifest.name}@{manifest.version} to {out}: {', '.join(manifest.presets)}.")
