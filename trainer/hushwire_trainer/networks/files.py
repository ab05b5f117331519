"""A network as a part of a training run, and the way back from a part to a Keras model."""

from pathlib import Path

import keras
import numpy as np

from hushwire.bundle.chunks import Long, Reading
from hushwire.bundle.parts import Part, Shelf
from hushwire_trainer.networks.architectures import build_network
from hushwire_trainer.networks.settings import NetworkSettings


def save_network(
    model: keras.Model,
    folder: Path,
    name: str,
    *,
    settings: NetworkSettings,
    pipeline: str,
    vectors: str,
    window: int,
    long: Long,
) -> Part:
    """`pipeline` and `vectors` name the parts that the model was trained on."""
    model.save(folder / f"{name}.keras")
    return Part(
        kind="network",
        files={"keras": f"{name}.keras"},
        uses={"pipeline": pipeline, "vectors": vectors},
        options={
            "reading": Reading(window=window, long=long).model_dump(),
            "settings": settings.model_dump(),
        },
    )


def load_network(part: Part, shelf: Shelf) -> tuple[keras.Model, NetworkSettings]:
    """A trainable model, from the part of a run or of a bundle."""
    settings = NetworkSettings.model_validate(part.options["settings"])
    if "keras" in part.files:
        return keras.saving.load_model(shelf.path(part, "keras")), settings
    with np.load(shelf.path(part, "weights")) as stored:
        weights = list(stored.values())
    labels = len(weights[-1]) // (2 if settings.output == "softmax" else 1)
    model = build_network(settings, shelf.get(part.uses["vectors"]).width, labels)
    model.set_weights(weights)
    return model, settings
