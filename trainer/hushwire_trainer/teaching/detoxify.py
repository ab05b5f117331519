"""Detoxify's model, `unitary/toxic-bert`. It needs the `teach` extra."""

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hushwire.members.chunks import by_length

_MODEL = "unitary/toxic-bert"
_BATCH_TOKENS = 1024


class Detoxify:
    """As Detoxify runs it, but in faster batches of like length."""

    def __init__(self, half_precision: bool = False) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(_MODEL)
        model = AutoModelForSequenceClassification.from_pretrained(_MODEL).eval()
        self._model = model.to(torch.bfloat16 if half_precision else torch.float32)
        self._model.requires_grad_(False)

    def __call__(self, texts: list[str], tokens: int = 512) -> dict[str, np.ndarray]:
        scores, _ = self.read(texts, tokens)
        return {label: scores[:, column] for column, label in self._model.config.id2label.items()}

    def read(self, texts: list[str], tokens: int = 512) -> tuple[np.ndarray, np.ndarray]:
        """The scores of each text's first `tokens`, and the last state that they are made from."""
        ids = self._tokenizer(texts, truncation=True, max_length=tokens)["input_ids"]
        config = self._model.config
        scores = np.empty((len(texts), config.num_labels))
        states = np.empty((len(texts), config.hidden_size), np.float32)
        for rows in by_length(np.array([len(row) for row in ids]), _BATCH_TOKENS):
            inputs = self._tokenizer.pad({"input_ids": [ids[r] for r in rows]}, return_tensors="pt")
            output = self._model(**inputs, output_hidden_states=True)
            scores[rows] = output.logits.float().sigmoid().numpy()
            states[rows] = output.hidden_states[-1][:, 0].float().numpy()
        return scores, states
