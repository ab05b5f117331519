from pathlib import Path
from typing import Annotated

import typer

from hushwire_trainer.cli._options import DataOption, RecipeArgument, VectorsOption, vector_paths


def command(
    recipe: RecipeArgument,
    out: Annotated[Path, typer.Option(help="The folder to write the run into.")],
    data: DataOption = None,
    vectors: VectorsOption = None,
) -> None:
    """Fit the models of a recipe. A run that was stopped goes on where it was."""
    from hushwire.drafts import writing
    from hushwire_trainer.recipe import read_recipe
    from hushwire_trainer.train import train

    with writing(out):
        train(read_recipe(recipe, data, vector_paths(vectors)), out)
    print(f"Wrote {out}. Make a bundle of it with: hushwire export {out} --out FOLDER")
