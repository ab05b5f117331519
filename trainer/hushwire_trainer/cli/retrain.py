from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from hushwire.cli import _options as shared
from hushwire_trainer.cli._options import DataOption, VectorsOption, vector_paths


def command(
    test: Annotated[
        list[Path], Option(metavar="FILE", help="Labelled comments to compare on. May be repeated.")
    ],
    out: Annotated[Path, Option(metavar="FOLDER", help="Gets the candidate and its report.")],
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="Labelled comments to learn from.")
    ] = None,
    bundle: Annotated[
        Path | None, Option(metavar="PATH", help="The current bundle, or the pointer to it.")
    ] = None,
    promote: Annotated[
        bool, Option("--promote", help="Move the pointer to a candidate that passes.")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write the report here as well.")
    ] = None,
    recipe: Annotated[
        Path | None, Option(metavar="FILE", help="Train this recipe, instead of adapting.")
    ] = None,
    data: DataOption = None,
    vectors: VectorsOption = None,
    config: shared.ConfigOption = None,
    preset: shared.PresetOption = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="A column that says whether to flag: yes or no.")
    ] = None,
    id_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of comment ids, if it is not id.")
    ] = None,
    text_column: shared.TextColumnOption = None,
    format: shared.FormatOption = None,
    separator: shared.SeparatorOption = None,
    encoding: shared.EncodingOption = None,
) -> None:
    """Learn from labelled files and the feedback topic, and compare with the current bundle.

    Exits with 0 if the candidate passed, 3 if it is worse, and 4 if there was nothing new.
    """
    from hushwire.files.table import ReadOptions
    from hushwire.settings import load_settings
    from hushwire_trainer.recipe import read_recipe
    from hushwire_trainer.retraining.retrain import Request, retrain
    from hushwire_trainer.retraining.rows import Layout

    if recipe is None and (data or vectors):
        raise BadParameter("--data and --vectors go with --recipe")
    options = ReadOptions.from_flags(format, separator, encoding, text_column)
    request = Request(
        files or [],
        test,
        out,
        Layout(options, label_column, id_column),
        read_recipe(recipe, data, vector_paths(vectors)) if recipe else None,
        promote,
        report,
    )
    outcome = retrain(request, load_settings(config, model={"bundle": bundle, "preset": preset}))
    print(outcome.report, end="")
    raise Exit(outcome.status)
