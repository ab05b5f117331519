"""Fits a network to soft, partly unknown labels."""

from collections.abc import Callable
from math import ceil, isfinite

import keras
import numpy as np
import tensorflow as tf

from hushwire.arrays import Floats, Ids
from hushwire.errors import HushwireError
from hushwire.members.chunks import pad
from hushwire.members.vectors import VectorTable
from hushwire.text.tokens import PADDING, Tokens
from hushwire_export.keras_layout import no_mask_warning, split
from hushwire_trainer.data.examples import shuffled_batches
from hushwire_trainer.members.keras.architectures import Tensor, build_network
from hushwire_trainer.members.keras.first_layer import read
from hushwire_trainer.recipe import NetworkSettings


def fit_network(
    settings: NetworkSettings,
    tokens: Tokens,
    table: VectorTable,
    targets: Floats,
    weights: Floats,
    seed: int,
    start: keras.Model | None = None,
    after_epoch: Callable[[int, float, keras.Model], None] | None = None,
) -> keras.Model:
    """Fit a new model, from random weights or a copy of those of `start`.

    `targets` has a column per label, with NaN for unknown. `after_epoch` is given the epoch's
    number, from 1, its mean loss, and the model as it would be returned at that point.
    """
    if not len(tokens):
        raise HushwireError(f"there are no rows to fit {settings.encoder} to.")
    keras.utils.set_random_seed(seed)
    model = build_network(settings, table.width, targets.shape[1])
    if start is not None:
        model.set_weights(start.get_weights())
    steps = settings.epochs * ceil(len(tokens) / settings.batch_size)
    step, averages = _training_step(model, settings, steps)
    known = (~np.isnan(targets) * weights[:, None]).astype(np.float32)
    targets = np.nan_to_num(targets).astype(np.float32)
    random = np.random.default_rng(seed)

    for epoch in range(1, settings.epochs + 1):
        loss = 0.0
        for rows in shuffled_batches(tokens.lengths, settings.batch_size, random):
            ids, lengths = pad(tokens.take(rows))
            vectors, words = distinct_vectors(ids, table)
            if rate := settings.vector_dropout:
                vectors *= (random.random(vectors.shape, np.float32) >= rate) / np.float32(1 - rate)
            loss += float(step(vectors, words, lengths, targets[rows], known[rows])) * len(rows)
        if not isfinite(loss):
            raise HushwireError(f"{settings.encoder} diverged. Try a lower learning_rate.")
        latest = model.get_weights()
        if averages:
            model.set_weights([average.numpy() for average in averages])
        if after_epoch:
            after_epoch(epoch, loss / len(tokens), model)
        if epoch < settings.epochs:
            model.set_weights(latest)
    return model


@no_mask_warning()
def apply(
    model: keras.Model, vectors: Tensor, words: Tensor, lengths: Tensor, training: bool
) -> Tensor:
    """The model's output for rows of `words`, which index `vectors`."""
    mask = words != PADDING
    if tf.config.get_visible_devices("GPU"):
        return model([tf.gather(vectors, words), mask], training=training)
    reader, head = split(model)
    features = read(reader, vectors, words, lengths)
    return head([features, mask][: len(head.inputs)], training=training)


def distinct_vectors(ids: Ids, table: VectorTable) -> tuple[Floats, Ids]:
    """The vectors of the distinct ids, `PADDING` first, and the ids as indices into them."""
    distinct, words = np.unique(np.append(ids, np.int32(PADDING)), return_inverse=True)
    return table.rows(distinct), words[:-1].reshape(ids.shape).astype(np.int32)


def _training_step(
    model: keras.Model, settings: NetworkSettings, steps: int
) -> tuple[Callable[..., Tensor], list[Tensor]]:
    """One compiled step of Adam, and the moving averages of the weights that it keeps, if any."""
    rate = settings.learning_rate
    optimizer = keras.optimizers.Adam(
        keras.optimizers.schedules.CosineDecay(rate, steps) if settings.decay else rate
    )
    optimizer.build(model.weights)
    averages = [tf.Variable(values) for values in model.get_weights() if settings.averaging]

    def step(
        vectors: Tensor, words: Tensor, lengths: Tensor, targets: Tensor, known: Tensor
    ) -> Tensor:
        with tf.GradientTape() as tape:
            logits = apply(model, vectors, words, lengths, training=True)
            losses = known * tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
            loss = tf.reduce_sum(losses) / settings.batch_size
        optimizer.apply(tape.gradient(loss, model.weights))
        if averages:
            # A short memory at first, so that the random start is soon forgotten.
            done = tf.cast(optimizer.iterations, tf.float32)
            share = 1 - tf.minimum(settings.averaging, done / (done + 9))
            for average, weight in zip(averages, model.weights, strict=True):
                average.assign_add(share * (weight - average))
        return loss

    per_label = tf.TensorSpec(model.output.shape)
    signature = [
        tf.TensorSpec((None, model.inputs[0].shape[2])),
        tf.TensorSpec((None, None), tf.int32),
        tf.TensorSpec((None,), tf.int32),
        per_label,
        per_label,
    ]
    return tf.function(step, autograph=False).get_concrete_function(*signature), averages
