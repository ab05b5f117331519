from hushwire.cli._options import BundleOption, ConfigOption, DeviceOption, PresetOption


def command(
    config: ConfigOption = None,
    bundle: BundleOption = None,
    preset: PresetOption = None,
    device: DeviceOption = None,
) -> None:
    """Moderate the dead letters again, after a fix."""
    from hushwire.settings import load_settings
    from hushwire.stream.tools.replay import replay

    model = {"bundle": bundle, "preset": preset, "device": device}
    counts = replay(load_settings(config, model=model))
    print(
        f"Replayed {sum(counts.values())} dead letters: {counts['allow']} allowed, "
        f"{counts['review'] + counts['remove']} flagged, {counts['skipped']} skipped, "
        f"{counts['dead_letter']} still dead letters."
    )
