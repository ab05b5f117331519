from typing import Annotated

import typer

from hushwire.cli._options import BundleOption, ConfigOption, DeviceOption, PresetOption


def command(
    port: Annotated[
        int | None, typer.Option(metavar="N", help="8080 by default; 0 picks a free one.")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="127.0.0.1 by default. Others need API keys."),
    ] = None,
    allow_anyone: Annotated[
        bool, typer.Option("--allow-anyone", help="Listen beyond loopback with no API keys.")
    ] = False,
    config: ConfigOption = None,
    bundle: BundleOption = None,
    preset: PresetOption = None,
    device: DeviceOption = None,
) -> None:
    """Serve the HTTP APIs, Perspective's among them, and a page to try them."""
    from hushwire.http.server import serve
    from hushwire.settings import load_settings

    settings = load_settings(
        config,
        http={"host": host, "port": port, "allow_anyone": allow_anyone or None},
        model={"bundle": bundle, "preset": preset, "device": device},
    )
    serve(settings, config)
