"""Checks that a bundle still gives the scores that it gave at export, from text to score."""

from collections.abc import Iterable

import numpy as np

from hushwire.bundle.bundle import Bundle
from hushwire.bundle.ensemble import Ensemble
from hushwire.errors import HushwireError
from hushwire.scoring.pipeline import Pipeline

_TOLERANCE = 1e-3


def alone(member: str) -> Ensemble:
    return Ensemble(members={member: 1})


def checked_pipeline(bundle: Bundle, members: Iterable[str], presets: Iterable[str]) -> Pipeline:
    """The bundle's pipeline, once these members and presets have passed its probes."""
    manifest, probes = bundle.manifest, bundle.manifest.probes
    pipeline = Pipeline(manifest, bundle.store)
    checks = [("member", name, alone(name), probes.members) for name in members]
    checks += [("preset", name, manifest.presets[name], probes.presets) for name in presets]
    for what, name, ensemble, expected in checks:
        scores = pipeline.score(probes.texts, pipeline.cascade(ensemble))
        # A migrated bundle has no probe scores for its presets.
        if name in expected and not (error := np.abs(scores - expected[name]).max()) <= _TOLERANCE:
            libraries = ", ".join(" ".join(pair) for pair in manifest.libraries.items())
            raise HushwireError(
                f'{what} "{name}" of {bundle.folder} is off by {error:.2g} on its probe texts, on '
                f"{bundle.store.device}. Its manifest was edited, or a library or the device "
                f"computes differently here than at export, which used {libraries}."
            )
    return pipeline
