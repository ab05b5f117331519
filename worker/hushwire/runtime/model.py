"""The Moderator that is serving now, and all that watches over it."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from hushwire.errors import HushwireError
from hushwire.policy.flagging import labels_on
from hushwire.policy.rules import Policy
from hushwire.runtime.brake import Brake, soften
from hushwire.runtime.drift import Drift
from hushwire.runtime.loading import checked, identity, load, load_first
from hushwire.runtime.shadow import Shadow
from hushwire.runtime.watch import Watch
from hushwire.scoring.moderator import Moderator
from hushwire.scoring.verdicts import Verdicts
from hushwire.settings import Settings, load_settings
from hushwire.telemetry import catalogue
from hushwire.telemetry.logs import Throttle
from hushwire.telemetry.metrics import Metrics

log = logging.getLogger(__name__)


class LiveModel:
    """Judges batches, from any thread, while its bundle and its policy change under it.

    Inside a `with` block it follows the bundle's pointer and the settings file `config`. A new
    Moderator is loaded and checked on another thread, and takes over by one assignment.
    """

    def __init__(
        self,
        settings: Settings,
        metrics: Metrics,
        config: Path | None = None,
        moderator: Moderator | None = None,
    ) -> None:
        self._model, self._live, self._metrics = settings.model, settings.live, metrics
        self._wanted_policy = settings.policy
        self._brake = Brake(self._live.brake_share, self._live.brake_window)
        self._shadow = Shadow(self._model, self._live, settings.policy, metrics)
        self._on_file: Settings | None = None
        self._throttle = Throttle()
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._watches: list[Watch] = []
        first = checked(moderator) if moderator else load_first(self._model, settings.policy)
        self._drift = _drift_of(first)
        self._serve(first)

        # A pipe, as in `--config <(...)`, would read as an empty policy the second time.
        if config and config.is_file():
            # The first poll reads the file again: a replaced process was handed old settings.
            self._config = config
            self._watches.append(Watch("policy", config.read_bytes, self._reload_file, metrics))
        if bundle := self._model.bundle:
            loaded = identity(first.folder)
            watch = Watch("bundle", lambda: identity(bundle), self._reload_bundle, metrics, loaded)
            self._watches.append(watch)
        self.refresh()

    def __enter__(self) -> Self:
        for target in (self._follow, self._shadow.run):
            self._threads.append(threading.Thread(target=target, args=(self._stop,), daemon=True))
            self._threads[-1].start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(1)  # A load that is under way must not hold up a shutdown.

    def judge(
        self,
        texts: Sequence[str],
        communities: Sequence[str | None] | None = None,
        using: Moderator | None = None,
    ) -> Verdicts:
        """Pass `using`, an earlier value of `moderator`, to keep several calls to one model."""
        verdicts = (using or self.moderator).judge(texts, communities)
        model, drift = self._drift
        if drift and verdicts.model == model:
            drift.observe(verdicts.scores.matrix[verdicts.scored])
        self._shadow.offer(texts, communities, verdicts)
        if not len(stopped := self._brake.stopped(verdicts)):
            return verdicts
        self._metrics.add(catalogue.BRAKED, len(stopped))
        if self._throttle.allows():
            details = {"share": self._live.brake_share, "window": self._live.brake_window}
            log.error("too many removals: the brake is sending them to review", extra=details)
        return soften(verdicts, stopped)

    def refresh(self) -> None:
        """Take up whatever has changed on disk. Call it from one thread only."""
        for watch in self._watches:
            watch.poll()
        drift = self._drift[1]
        on = labels_on(self.moderator.manifest.thresholds, self.moderator.policy)
        index = drift.index(on) if drift else None
        self._metrics.replace(catalogue.DRIFT, {} if index is None else {(): index})

    def _follow(self, stop: threading.Event) -> None:
        while not stop.wait(self._live.poll_seconds):
            self.refresh()

    def _serve(self, moderator: Moderator) -> None:
        self.moderator = moderator
        self._shadow.configure(self._live, moderator.policy)
        self._metrics.serving(moderator)
        log.info("serving", extra={"model": moderator.model, "policy": moderator.policy.digest})

    def _reload_bundle(self) -> None:
        new = load(self._model, self._model.bundle, Policy())
        try:
            # The file may hold a policy for labels that only the new bundle has.
            new = new.with_policy(self._wanted_policy)
        except HushwireError:
            new = new.with_policy(self.moderator.policy)
        checked(new)
        if new.model != self.moderator.model:
            self._drift = _drift_of(new)
        self._serve(new)

    def _reload_file(self) -> None:
        settings = load_settings(self._config)
        self._wanted_policy = settings.policy
        moderator = self.moderator
        if settings.policy.digest != moderator.policy.digest:
            moderator = checked(moderator.with_policy(settings.policy))
        brake = (settings.live.brake_share, settings.live.brake_window)
        if brake != (self._live.brake_share, self._live.brake_window):
            self._brake = Brake(*brake)
        if settings.live != self._live or moderator is not self.moderator:
            self._live = settings.live
            self._serve(moderator)
        self._warn_of_other_changes(settings)

    def _warn_of_other_changes(self, settings: Settings) -> None:
        before, self._on_file = self._on_file or settings, settings
        changed = [name for name, section in settings if section != getattr(before, name)]
        if sections := [name for name in changed if name not in ("policy", "live")]:
            log.warning("these settings change only on a restart", extra={"sections": sections})


def _drift_of(moderator: Moderator) -> tuple[str, Drift | None]:
    """An ensemble of the operator's own has no reference to drift from."""
    reference = moderator.manifest.reference.get(moderator.preset or "")
    return moderator.model, Drift(moderator.labels, reference) if reference else None
