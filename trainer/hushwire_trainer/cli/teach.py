from hushwire_trainer.cli._options import DataOption, RecipeArgument, VectorsOption, vector_paths


def command(recipe: RecipeArgument, data: DataOption = None, vectors: VectorsOption = None) -> None:
    """Ask teachers for the lessons and extra vectors that a recipe names but lacks."""
    from hushwire_trainer.recipe import read_recipe
    from hushwire_trainer.teaching.teach import teach

    teach(read_recipe(recipe, data, vector_paths(vectors)))
