"""Fits what the study's models read: the vocabulary, n-gram features and a vector per stem."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from hushwire.arrays import Floats, Indices
from hushwire.errors import HushwireError
from hushwire.members import features, vectors
from hushwire.members.features import Features, Grams
from hushwire.members.kernels.ngrams import ID_BITS
from hushwire.parts import Part
from hushwire.text import paper
from hushwire.text.batch import Batch
from hushwire.text.paper import FIRST_STEM, UNKNOWN, Lexicon, PaperText, split
from hushwire.text.tokens import Tokens
from hushwire_trainer.members.job import Job
from hushwire_trainer.members.paper.grid import FEATURES, MOST_STEMS, FeatureSet

TEXT, VOCABULARY = "paper_text", "paper_vocabulary"
WordVectors = tuple[list[str], Floats]


class Inputs:
    """Adds parts to a job, each on first use, from the job's examples and nothing else."""

    def __init__(
        self,
        job: Job,
        lexicon: Callable[[], Lexicon],
        read_vectors: Callable[[str, Container[str]], WordVectors],
    ) -> None:
        self.job = job
        self.batch = Batch(job.examples.texts)
        self._read_vectors = read_vectors
        job.share(TEXT, lambda: paper.save_text(lexicon(), job.folder, TEXT))
        self._text: PaperText = job.store.get(TEXT)

    def vocabulary(self) -> str:
        return self.job.share(VOCABULARY, self._fit_vocabulary)

    def features(self, name: str) -> str:
        part = f"paper_features_{name}"
        return self.job.share(part, lambda: self._fit_features(FEATURES[name], part))

    def vectors(self, name: str) -> str:
        part = f"paper_vectors_{name}"
        return self.job.share(part, lambda: self._fit_vectors(name, part))

    def tokens(self, batch: Batch) -> Tokens:
        tokens: Tokens = batch.shared(self.job.store.get(self.vocabulary()).tokens)
        return tokens

    def matrix(self, name: str) -> sparse.csr_matrix:
        matrix = self.batch.shared(self.job.store.get(self.features(name)).matrix)
        matrix.sort_indices()
        return matrix

    def coverage(self, name: str, batch: Batch) -> float:
        """The share of the batch's stems, counted with repeats, that have a vector."""
        found = self.job.store.get(self.vectors(name)).scales[self.tokens(batch).ids] > 0
        return float(found.sum() / max(len(found), 1))

    def _fit_vocabulary(self) -> Part:
        comments = Counter(chain.from_iterable(map(set, self.batch.shared(self._text.stems))))
        stems = sorted(sorted(comments), key=comments.__getitem__, reverse=True)[:MOST_STEMS]
        return paper.save_vocabulary(stems, self.job.folder, VOCABULARY, TEXT)

    def _fit_features(self, wanted: FeatureSet, part: str) -> Part:
        reader_name = self.vocabulary() if wanted.unit == "stems" else TEXT
        reader = self.job.store.get(reader_name)
        grams = Grams(shortest=wanted.sizes[0], longest=wanted.sizes[1])
        chunks = grams.keys(self.batch.shared(reader.tokens))
        keys = _distinct(np.concatenate([_distinct(keys) for keys, _ in chunks]))
        for place in range(grams.longest):
            keys = keys[(keys >> place * ID_BITS) % (1 << ID_BITS) != UNKNOWN]
        counts = Features(reader, grams, keys).matrix(self.batch)
        comments = np.bincount(counts.indices, minlength=len(keys))
        kept = np.argsort(-comments, kind="stable")[: wanted.most_columns]
        kept = kept[comments[kept] >= wanted.fewest_comments]
        idf = 1 + np.log((1 + len(self.batch)) / (1 + comments[kept]))
        return features.save(
            keys[kept],
            idf.astype(np.float32) if wanted.tfidf else None,
            self.job.folder,
            part,
            reader=reader_name,
            grams=grams,
        )

    def _fit_vectors(self, name: str, part: str) -> Part:
        ids = self.job.store.get(self.vocabulary()).ids
        words, matrix = self._read_vectors(name, {*chain.from_iterable(self._forms.values())})
        rows = {word: row for row, word in enumerate(words)}
        table = np.zeros((FIRST_STEM + len(ids), matrix.shape[1]), np.float32)
        for stem, number in ids.items():
            if form := next((form for form in self._forms[stem] if form in rows), None):
                table[number] = matrix[rows[form]]
        if not table.any():
            raise HushwireError(f"{self.job.vectors[name]} has none of the words of the comments.")
        return vectors.save(vectors.quantise(table), self.job.folder, part)

    @cached_property
    def _forms(self) -> Mapping[str, list[str]]:
        """The words behind each stem, commonest first. Vectors know "ugly" but not "ugli"."""
        forms = defaultdict(list)
        for word, _ in Counter(chain.from_iterable(map(split, self.batch.texts))).most_common():
            forms[self._text.stem(word)].append(word.decode())
        return forms


def _distinct(keys: Indices) -> Indices:
    # Sorting is several times faster here than the hash table of np.unique.
    keys = np.sort(keys)
    return np.compress(np.diff(keys, prepend=0) != 0, keys)
