"""Every setting, read from flags, then the environment, then one TOML file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from hushwire.errors import HushwireError, explain
from hushwire.policy.rules import Policy
from hushwire.scoring.settings import ModelSettings
from hushwire.settings.http import HttpSettings
from hushwire.settings.kafka import KafkaSettings
from hushwire.settings.live import LiveSettings
from hushwire.settings.stream import FeedbackSettings, InputSettings, OutputSettings, WorkerSettings
from hushwire.telemetry.settings import LogSettings, MetricsSettings

_PREFIX = "HUSHWIRE_"
# The local broker's variables, and those that Kubernetes sets for a Service named hushwire-*.
_NOT_SETTINGS = re.compile(
    r"MAVEN_MIRROR|CACHE_DIR|([A-Z0-9]+_)*(SERVICE_HOST|SERVICE_PORT\w*|PORT_\d+_TCP\w*)"
)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    kafka: KafkaSettings = KafkaSettings()
    input: InputSettings = InputSettings()
    output: OutputSettings = OutputSettings()
    feedback: FeedbackSettings = FeedbackSettings()
    worker: WorkerSettings = WorkerSettings()
    model: ModelSettings = ModelSettings()
    policy: Policy = Policy()
    live: LiveSettings = LiveSettings()
    http: HttpSettings = HttpSettings()
    metrics: MetricsSettings = MetricsSettings()
    log: LogSettings = LogSettings()

    @model_validator(mode="after")
    def _outputs_are_safe(self) -> Self:
        for topic in self.output.topics:
            if self.input.reads(topic):
                raise ValueError(f'the output topic "{topic}" is also an input')
        if not self.output.include_text:
            for path in (*self.output.fields, self.input.id_field):
                if path == "*" or any(
                    f"{text}.".startswith(f"{path}.") for text in self.input.text_fields
                ):
                    raise ValueError(f'output.include_text is off, but "{path}" holds the text')
        return self


def load_settings(config: Path | None = None, **flags: dict[str, Any]) -> Settings:
    """Flags come by section, as in `model={"preset": preset}`. None means "not given"."""
    _refuse_unknown_variables()
    from_file = _read_toml(config) if config else {}
    given = {
        section: chosen
        for section, values in flags.items()
        if (chosen := {key: value for key, value in values.items() if value is not None})
    }

    class Layers(Settings):
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], *_: Any, **sources: Any
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            file = InitSettingsSource(settings_cls, from_file)
            return InitSettingsSource(settings_cls, given), sources["env_settings"], file

    try:
        # A plain Settings can be pickled for a child process; a local class can't.
        return Settings.model_construct(**dict(Layers()))
    except ValidationError as error:
        raise HushwireError(f"invalid settings: {explain(error)}") from None
    except SettingsError as error:
        raise HushwireError(f"invalid settings: {error}. Write tables and lists as JSON.") from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise HushwireError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise HushwireError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise HushwireError(f"{path} is not valid TOML: {error}") from None


def _refuse_unknown_variables() -> None:
    for name, value in os.environ.items():
        key = name.upper().removeprefix(_PREFIX)
        if key == name.upper() or _NOT_SETTINGS.fullmatch(key) or value.startswith("tcp://"):
            continue
        if key.split("__")[0].lower() not in Settings.model_fields:
            raise HushwireError(
                f"{name} is not a setting. Names read {_PREFIX}SECTION__KEY, with two underscores, "
                f"and the sections are: {', '.join(Settings.model_fields)}."
            )
