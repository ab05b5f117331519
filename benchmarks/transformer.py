"""Detoxify's model, `unitary/toxic-bert`. It needs the `detoxify` dependency group."""

from collections.abc import Callable

import numpy as np

_MODEL = "unitary/toxic-bert"
_BATCH = 8


def detoxify(half_precision: bool = False) -> Callable[[list[str]], dict[str, np.ndarray]]:
    """As Detoxify runs it, cut off at 512 tokens, but in faster batches of like length."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(_MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(_MODEL).eval()
    model = model.to(torch.bfloat16) if half_precision else model

    @torch.inference_mode()
    def score(texts: list[str]) -> dict[str, np.ndarray]:
        ids = tokenizer(texts, truncation=True)["input_ids"]
        order = np.argsort([len(row) for row in ids])
        scores = np.empty((len(texts), model.config.num_labels))
        for rows in np.split(order, range(_BATCH, len(order), _BATCH)):
            inputs = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            scores[rows] = model(**inputs).logits.float().sigmoid().numpy()
        return {label: scores[:, column] for column, label in model.config.id2label.items()}

    return score
