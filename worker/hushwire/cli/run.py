from typing import Annotated

import typer

from hushwire.cli._options import BundleOption, ConfigOption, DeviceOption, PresetOption


def command(
    config: ConfigOption = None,
    processes: Annotated[
        int | None, typer.Option(metavar="N", help="Run this many supervised workers.")
    ] = None,
    until_idle: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Exit after being caught up for this long."),
    ] = None,
    bundle: BundleOption = None,
    preset: PresetOption = None,
    device: DeviceOption = None,
) -> None:
    """Moderate a Kafka topic."""
    from hushwire.settings import load_settings

    settings = load_settings(
        config,
        worker={"processes": processes, "until_idle": until_idle},
        model={"bundle": bundle, "preset": preset, "device": device},
    )
    from hushwire.runtime.supervisor import run_service
    from hushwire.stream.moderation import moderate

    run_service(moderate, settings, config)
