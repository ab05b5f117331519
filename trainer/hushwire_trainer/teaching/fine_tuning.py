"""Fine-tunes a transformer on labelled rows, so that it can label the others."""

import sys
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from hushwire.arrays import Floats, Indices
from hushwire.drafts import draft_of
from hushwire.members.chunks import by_length
from hushwire_trainer.data.examples import Examples, shuffled_batches
from hushwire_trainer.recipe import Teacher

_TOKENS, _BATCH_ROWS, _SCORING_TOKENS = 96, 32, 2048
_SAVE_STEPS = 200


class FineTuned:
    """The mean of an encoder's last states, and one linear layer."""

    def __init__(self, settings: Teacher, seed: int) -> None:
        torch.manual_seed(seed)
        self._settings, self._seed = settings, seed
        self._tokenizer = AutoTokenizer.from_pretrained(settings.model)
        depth = {"num_hidden_layers": settings.layers} if settings.layers else {}
        # So short a training does not overfit, and dropout is slow on a CPU.
        plain = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        config = AutoConfig.from_pretrained(settings.model)
        config.update(depth | plain)
        encoder = AutoModel.from_pretrained(settings.model, config=config, dtype=torch.float32)
        # A batch touches few words' vectors, yet the optimiser would go through them all.
        encoder.get_input_embeddings().requires_grad_(False)
        head = torch.nn.Linear(encoder.config.hidden_size, len(settings.labels))
        self._model = torch.nn.ModuleList([encoder, head])

    def fit(self, rows: Examples, checkpoint: Path) -> None:
        """Started again with the same `checkpoint`, it goes on where it was."""
        ids, lengths = self._read(rows.texts)
        random, epochs = np.random.default_rng(self._seed), self._settings.epochs
        batches = [b for _ in range(epochs) for b in shuffled_batches(lengths, _BATCH_ROWS, random)]
        rate = self._settings.learning_rate
        optimizer = torch.optim.AdamW(self._model.parameters(), rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, ceil(len(batches) / 20), len(batches))
        saved = (self._model, optimizer, schedule)
        if checkpoint.exists():
            for each, state in zip(saved, torch.load(checkpoint), strict=True):
                each.load_state_dict(state)
        targets = torch.tensor(np.nan_to_num(rows.targets))
        known = torch.tensor(~np.isnan(rows.targets) * rows.weights[:, None])
        self._model.train()
        for step, batch in list(enumerate(batches, 1))[schedule.last_epoch :]:
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                self._margins(ids, batch), targets[batch], known[batch]
            )
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1)
            optimizer.step()
            schedule.step()
            if step % _SAVE_STEPS == 0 or step == len(batches):
                with draft_of(checkpoint) as draft:
                    torch.save([each.state_dict() for each in saved], draft)
                print(f"Teacher: step {step:,} of {len(batches):,}.", file=sys.stderr, flush=True)

    def __call__(self, texts: list[str]) -> dict[str, Floats]:
        ids, lengths = self._read(texts)
        scores = np.empty((len(texts), len(self._settings.labels)), np.float32)
        self._model.eval()
        with torch.inference_mode():
            for rows in by_length(lengths, _SCORING_TOKENS):
                scores[rows] = self._margins(ids, rows).sigmoid().numpy()
        return dict(zip(self._settings.labels, scores.T, strict=True))

    def _read(self, texts: list[str]) -> tuple[list[list[int]], Indices]:
        ids = self._tokenizer(texts, truncation=True, max_length=_TOKENS)["input_ids"]
        return ids, np.array(list(map(len, ids)))

    def _margins(self, ids: list[list[int]], rows: Indices) -> Any:
        encoder, head = self._model
        inputs = self._tokenizer.pad({"input_ids": [ids[r] for r in rows]}, return_tensors="pt")
        present = inputs["attention_mask"][..., None]
        return head((encoder(**inputs).last_hidden_state * present).sum(1) / present.sum(1))
