from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from hushwire.cli import _options as shared


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise BadParameter("give a share between 0 and 1, such as 0.05 for 5%")
    return value


def command(
    bundle: Annotated[str, Argument(help='A bundle\'s folder, or "shipped".')],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Labelled comments.")],
    precision: Annotated[
        float | None, Option(callback=_share, help="Find thresholds that are right this often.")
    ] = None,
    review_budget: Annotated[
        float | None, Option(callback=_share, help="Find thresholds that flag at most this share.")
    ] = None,
    abuse_rate: Annotated[
        float | None,
        Option(callback=_share, help="The share of abuse in your traffic, if not the files'."),
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="A column that says whether to flag: yes or no.")
    ] = None,
    config: shared.ConfigOption = None,
    preset: shared.PresetOption = None,
    device: shared.DeviceOption = None,
    text_column: shared.TextColumnOption = None,
    format: shared.FormatOption = None,
    separator: shared.SeparatorOption = None,
    encoding: shared.EncodingOption = None,
) -> None:
    """Measure a bundle on labelled comments, and choose thresholds."""
    from hushwire import Moderator
    from hushwire.bundle.bundle import SHIPPED
    from hushwire.files.table import ReadOptions
    from hushwire.settings import load_settings
    from hushwire_trainer.evaluation.answers import read_answered
    from hushwire_trainer.evaluation.report import evaluate

    folder = SHIPPED if bundle == "shipped" else Path(bundle)
    settings = load_settings(config, model={"bundle": folder, "preset": preset, "device": device})
    moderator = Moderator(settings.model, settings.policy)
    options = ReadOptions.from_flags(format, separator, encoding, text_column)
    corpus, answers = read_answered(files, moderator.labels, label_column, options)
    print(*evaluate(moderator, corpus, abuse_rate, precision, review_budget, answers), sep="\n\n")
