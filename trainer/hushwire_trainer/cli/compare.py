from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from hushwire.cli._options import EncodingOption, FormatOption, SeparatorOption, TextColumnOption


def command(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Labelled comments.")],
    out: Annotated[
        Path, Option("--out", metavar="FOLDER", help="Where results go. Give it again to resume.")
    ],
    vectors: Annotated[
        list[str] | None,
        Option("--vectors", metavar="NAME=PATH", help="Word vectors. Each set adds 7 networks."),
    ] = None,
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
            where=_pairs(where, "--where"),
            options=ReadOptions(
                format=format, separator=separator, encoding=encoding, text_column=text_column
            ),
            vectors={k: Path(v).expanduser() for k, v in _pairs(vectors, "--vectors").items()},
            models=[glob.strip() for globs in models or [] for glob in globs.split(",")],
            folds=folds,
            seed=seed,
        )
    )


def _pairs(values: list[str] | None, flag: str) -> dict[str, str]:
    pairs = {}
    for value in values or []:
        name, equals, rest = value.partition("=")
        if not equals or name in pairs:
            fault = f"{name} is given twice" if equals else f"write NAME=VALUE, not {value!r}"
            raise BadParameter(fault, param_hint=flag)
        pairs[name] = rest
    return pairs
