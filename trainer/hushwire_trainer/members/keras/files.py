"""A network as a part of a training run, and the way back from a part to a Keras model."""

from pathlib import Path

import keras
import numpy as np

from hushwire.parts import Part, PartStore
from hushwire_export.keras_layout import no_mask_warning
from hushwire_trainer.members.keras.architectures import build_network
from hushwire_trainer.recipe import NetworkSettings


def save_network(
    model: keras.Model,
    folder: Path,
    name: str,
    *,
    settings: NetworkSettings,
    reader: str,
    vectors: str,
    first_words: int | None = None,
) -> Part:
    """`reader` and `vectors` name the parts that the model was trained on."""
    model.save(folder / f"{name}.keras")
    return Part(
        kind="network",
        files={"keras": f"{name}.keras"},
        uses={"reader": reader, "vectors": vectors},
        options={"first_words": first_words, "settings": settings.model_dump()},
    )


@no_mask_warning()
def load_network(part: Part, store: PartStore) -> tuple[keras.Model, NetworkSettings]:
    """A trainable model, from the part of a run or of a bundle."""
    settings = NetworkSettings.model_validate(part.options["settings"])
    if "keras" in part.files:
        return keras.saving.load_model(store.path(part, "keras")), settings
    with np.load(store.path(part, "weights")) as stored:
        weights = list(stored.values())
    labels = len(weights[-1]) // (2 if settings.output == "softmax" else 1)
    model = build_network(settings, store.get(part.uses["vectors"]).width, labels)
    model.set_weights(weights)
    return model, settings
