"""The study's networks as a worker serves them, against Keras behind plain NLTK.

Speed does not depend on how well a network is trained, so these are trained on few rows.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers import rate
from benchmarks.scorers import Scorer
from benchmarks.study import plain_nltk
from benchmarks.traffic import Labelled
from hushwire.parts import Part, PartStore
from hushwire.text.batch import Batch
from hushwire.text.tokens import PADDING
from hushwire_export.parity import convert
from hushwire_export.quality.tables import markdown_table
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.members.job import Job
from hushwire_trainer.members.keras.files import load_network
from hushwire_trainer.members.paper import grid, models

_ROWS = 600


def _keras(part: Part, job: Job) -> Scorer:
    model, _ = load_network(part, job.store)
    vectors = job.store.get(part.uses["vectors"]).dequantised()
    stems = job.store.path(job.parts[part.uses["reader"]], "stems").read_text().split()
    places = {stem: place % (len(vectors) - 1) + 1 for place, stem in enumerate(stems)}

    def score(texts: list[str]) -> np.ndarray:
        ids = np.full((len(texts), grid.WINDOW), PADDING)
        for row, words in enumerate(plain_nltk(texts)):
            ids[row, : len(words)] = [places.get(word, 1) for word in words[: grid.WINDOW]]
        return model.predict([vectors[ids], ids != PADDING], batch_size=256, verbose=0)

    return Scorer("Keras", score)


def _ours(part: Part, job: Job) -> Scorer:
    parts = job.parts | {"member": convert(part, job.store, job.folder)}
    member = PartStore(job.folder, parts).get("member")
    return Scorer("Hushwire", lambda texts: member.margins(Batch(texts)))


def networks(train: Labelled, vectors: Path, texts: list[str]) -> str:
    """One pass over unseen text, so our cache of stems starts out nearly empty."""
    targets = train.toxic[:_ROWS, None].astype(np.float32)
    examples = Examples(train.texts[:_ROWS], ("toxic",), targets, np.ones(_ROWS, np.float32))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        job = Job(examples, {"own": vectors}, Path(folder), seed=0)
        for name in grid.NETWORKS:
            part = models.fit(f"own-{name}", name, job)
            rates = []
            for scorer in (_keras(part, job), _ours(part, job)):
                for size in (_ROWS, 300):  # Keras traces again for a second shape, and no more.
                    rate(scorer, examples.texts[:size])
                rates.append(rate(scorer, texts))
            rows.append([name, *map(round, rates), f"{rates[1] / rates[0]:.1f}"])
    header = ["Comments per CPU-second", "Keras behind NLTK", "As served", "Times as fast"]
    return markdown_table(header, rows)
