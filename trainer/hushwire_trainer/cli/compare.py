from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hushwire.cli._options import EncodingOption, FormatOption, SeparatorOption, TextColumnOption
from hushwire_trainer.cli._options import VectorsOption, pairs, vector_paths


def command(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Labelled comments.")],
    out: Annotated[
        Path, Option("--out", metavar="FOLDER", help="Where results go. Give it again to resume.")
    ],
    vectors: VectorsOption = None,
    models: Annotated[
        list[str] | None,
        Option("--models", metavar="GLOB", help="Only these, as in '*-svm,glove-*'."),
    ] = None,
    folds: Annotated[int, Option("--folds", metavar="N", min=2, help="How many folds.")] = 5,
    label: Annotated[
        str, Option("--label-column", metavar="NAME", help="The column to predict.")
    ] = "toxic",
    where: Annotated[
        list[str] | None,
        Option("--where", metavar="COLUMN=VALUE", help="Use only the rows that have this value."),
    ] = None,
    seed: Annotated[
        int, Option("--seed", metavar="N", min=0, max=2**31, help="Decides folds and weights.")
    ] = 0,
    text_column: TextColumnOption = None,
    format: FormatOption = None,
    separator: SeparatorOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Cross-validate the study's models, and write a report and a recipe for the best ensemble."""
    from hushwire.files.table import ReadOptions
    from hushwire_trainer.study.comparison import compare
    from hushwire_trainer.study.plan import Request

    compare(
        Request(
            paths=files,
            out=out,
            label=label,
            where=pairs(where, "--where"),
            options=ReadOptions.from_flags(format, separator, encoding, text_column),
            vectors=vector_paths(vectors),
            models=[glob.strip() for globs in models or [] for glob in globs.split(",")],
            folds=folds,
            seed=seed,
        )
    )
