"""Small networks with random weights, saved as a run and converted as a bundle."""

from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from hushwire.members import vectors
from hushwire.members.chunks import pad
from hushwire.parts import PartStore
from hushwire.text.batch import Batch
from hushwire.text.tokens import Tokens

WORDS, WIDTH, LABELS, WINDOW = 40, 6, 3, 16
TABLE = vectors.quantise(np.random.default_rng(0).normal(size=(WORDS, WIDTH)).astype(np.float32))


def tokens_of(rows):
    ids = np.array([word for row in rows for word in row], np.int32)
    return Tokens.from_lengths(ids, np.array([len(row) for row in rows], np.int64))


def random_rows(lengths):
    random = np.random.default_rng(1)
    return [random.integers(1, WORDS, length).tolist() for length in lengths]


def batch_of(rows):
    return Batch([" ".join(map(str, row)) for row in rows])


class Numerals:
    """A reader for comments that spell out their word ids."""

    def tokens(self, batch):
        return tokens_of([list(map(int, text.split())) for text in batch.texts])


class TinyStore(PartStore):
    def get(self, name):
        return {"numerals": Numerals(), "table": TABLE}.get(name) or super().get(name)


@cache
def random_network(encoder):
    from hushwire_trainer.members.keras.architectures import build_network
    from hushwire_trainer.recipe import NetworkSettings

    # Eight units are the fewest that the Bi-GRU's kernel takes.
    output, units = ("sigmoid", 8) if encoder == "bigru_max" else ("softmax", 5)
    settings = NetworkSettings(encoder=encoder, units=units, hidden=7, output=output)
    model = build_network(settings, WIDTH, LABELS)
    random = np.random.default_rng(2)
    precision = np.float16 if encoder in ("bigru_max", "cnn") else np.float32
    model.set_weights([random.normal(0, 0.5, w.shape).astype(precision) for w in model.weights])
    return model, settings


@cache
def exported(encoder, temporary):
    """The stores of a run and of its bundle. Each has the network as its part `net`."""
    from hushwire_export.network import convert
    from hushwire_trainer.members.keras.files import save_network

    model, settings = random_network(encoder)
    run, bundle = (Path(mkdtemp(dir=temporary)) for _ in range(2))
    uses = {"reader": "numerals", "vectors": "table"}
    part = save_network(model, run, "net", settings=settings, **uses)
    store = TinyStore(run, {"net": part})
    return store, TinyStore(bundle, {"net": convert(part, store, bundle)})


def margins(model, tokens, table):
    """Log-odds, by the quick path that training takes."""
    from hushwire_trainer.members.keras.fit import quick_forward

    return quick_forward(model, table)(*pad(tokens))
