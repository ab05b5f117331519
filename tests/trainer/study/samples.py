"""A made-up corpus, vectors for its words, and a WordNet of a few nouns."""

import csv

import numpy as np

RUDE = ["idiot", "idiots", "stupid", "ugly", "moron", "loser", "pathetic", "dumb"]
PLAIN = [
    "article", "page", "edit", "source", "sources", "thanks", "editing", "history", "image", "link",
    "section", "talk", "review", "women", "mice", "note", "please", "title", "change", "reference",
    "policy", "question", "the", "of", "and", "you", "is", "not",
]  # fmt: skip


def comments(count=240, seed=0):
    """A third are toxic and hold rude words. One label in twenty is wrong."""
    random = np.random.default_rng(seed)
    texts, labels = [], []
    for row in range(count):
        words = [*random.choice(PLAIN, random.integers(3, 14))]
        if toxic := row % 3 == 0:
            words[1:1] = ["shut", "mouth", *random.choice(RUDE, 2)]
        texts.append(" ".join(words).capitalize() + ".")
        labels.append(int(toxic != (row % 20 == 19)))
    return texts, labels


def write_corpus(path, texts, labels, header=("text", "toxic")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *zip(texts, labels, strict=True)])
    return path


def write_vectors(path, width=8, header=False, seed=0):
    words = [*RUDE, *PLAIN]
    matrix = np.random.default_rng(seed).normal(size=(len(words), width))
    matrix[: len(RUDE)] += 3
    lines = [" ".join([w, *map("{:.4f}".format, v)]) for w, v in zip(words, matrix, strict=True)]
    path.write_text("\n".join([f"{len(words)} {width}"] * header + lines) + "\n")
    return path


def write_nltk_data(folder):
    """Just enough of the real layout for NLTK's own readers to open it."""
    nouns = ["idiot", "mouse", "page", "woman"]
    files = {"stopwords/english": "the\nof\nand\nyou\nis\nnot\n"}
    for kind in ("adj", "adv", "noun", "verb"):
        files[f"wordnet/data.{kind}"] = "  1 WordNet 3.0 Copyright\n"
        files[f"wordnet/index.{kind}"] = files[f"wordnet/{kind}.exc"] = ""
    files["wordnet/index.noun"] = "".join(f"{noun} n 1 0 1 0 00000001\n" for noun in nouns)
    files["wordnet/noun.exc"] = "mice mouse\n"
    files["wordnet/lexnames"] = files["wordnet/index.sense"] = ""
    for name, content in files.items():
        path = folder / "corpora" / name
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text(content)
    # NLTK reads nothing that another account could write.
    (folder / "corpora").chmod(0o700)
    return folder
