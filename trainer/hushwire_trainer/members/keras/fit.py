"""Fits a network to soft, partly unknown labels."""

from collections.abc import Callable
from math import isfinite

import keras
import numpy as np
import tensorflow as tf

from hushwire.arrays import Floats, Ids, Indices
from hushwire.errors import HushwireError
from hushwire.members.chunks import Forward, pad
from hushwire.members.vectors import VectorTable
from hushwire.text.tokens import PADDING, Tokens
from hushwire_export.keras_layout import no_mask_warning, split
from hushwire_trainer.data.examples import shuffled_batches
from hushwire_trainer.members.keras.architectures import Tensor, build_network
from hushwire_trainer.members.keras.first_layer import read
from hushwire_trainer.members.keras.learned_vectors import DROPOUT, LearnedVectors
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
    draws: Floats | None = None,
    learned: LearnedVectors | None = None,
) -> keras.Model:
    """Fit a new model, from random weights or a copy of those of `start`.

    `targets` has a column per label, with NaN for unknown. `after_epoch` is given the epoch's
    number, from 1, its mean loss, and the model as it would be returned at that point.
    Rows come up in proportion to `draws`, so no time goes on those that count for little.
    `learned` is trained too.
    """
    if not len(tokens):
        raise HushwireError(f"there are no rows to fit {settings.encoder} to.")
    keras.utils.set_random_seed(seed)
    learned = learned or LearnedVectors(np.zeros((len(table), 0), np.float32))
    model = build_network(settings, table.width + learned.width, targets.shape[1])
    if start is not None:
        model.set_weights(start.get_weights())
    random = np.random.default_rng(seed)
    epochs = [_epoch(tokens, draws, settings.batch_size, random) for _ in range(settings.epochs)]
    step, averages = _training_step(model, settings, sum(map(len, epochs)), learned.width)
    known = (~np.isnan(targets) * weights[:, None]).astype(np.float32)
    targets = np.nan_to_num(targets).astype(np.float32)

    for epoch, batches in enumerate(epochs, 1):
        loss = 0.0
        for rows in batches:
            ids, lengths = pad(tokens.take(rows))
            distinct, words = distinct_ids(ids)
            vectors = table.rows(distinct)
            vectors *= _dropout(settings.vector_dropout, vectors.shape, random)
            kept = _dropout(DROPOUT, (len(distinct), 1), random)
            own = learned.values[distinct] * kept
            mean, gradient = step(vectors, own, words, lengths, targets[rows], known[rows])
            learned.update(distinct, gradient.numpy() * kept)
            loss += float(mean) / len(batches)
        if not isfinite(loss):
            raise HushwireError(f"{settings.encoder} diverged. Try a lower learning_rate.")
        latest = model.get_weights()
        if averages:
            model.set_weights([average.numpy() for average in averages])
        if after_epoch:
            after_epoch(epoch, loss, model)
        if epoch < settings.epochs:
            model.set_weights(latest)
    return model


def _epoch(
    tokens: Tokens, draws: Floats | None, size: int, random: np.random.Generator
) -> list[Indices]:
    rows = np.arange(len(tokens))
    if draws is not None:
        rows = np.repeat(rows, (draws / draws.mean() + random.random(len(rows))).astype(np.int64))
    return [rows[batch] for batch in shuffled_batches(tokens.lengths[rows], size, random)]


def _dropout(rate: float, shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    if not rate:
        return np.ones(1, np.float32)
    return np.asarray((random.random(shape, np.float32) >= rate) / np.float32(1 - rate))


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


def quick_forward(model: keras.Model, table: VectorTable) -> Forward:
    """Several times as fast as calling the model, as it reads the way that training does."""

    def forward(ids: Ids, lengths: Ids) -> Floats:
        distinct, words = distinct_ids(ids)
        vectors, indices, counts = map(tf.constant, (table.rows(distinct), words, lengths))
        return np.asarray(apply(model, vectors, indices, counts, training=False))

    return forward


def distinct_ids(ids: Ids) -> tuple[Ids, Ids]:
    """The distinct ids, `PADDING` first, and the ids as indices into them."""
    distinct, words = np.unique(np.append(ids, np.int32(PADDING)), return_inverse=True)
    return distinct, words[:-1].reshape(ids.shape).astype(np.int32)


def _training_step(
    model: keras.Model, settings: NetworkSettings, steps: int, learned: int
) -> tuple[Callable[..., Tensor], list[Tensor]]:
    """One compiled step of Adam, and the moving averages of the weights that it keeps, if any.

    The step gives its loss, and the gradient of the last `learned` numbers of each vector.
    """
    rate = settings.learning_rate
    optimizer = keras.optimizers.Adam(
        keras.optimizers.schedules.CosineDecay(rate, steps) if settings.decay else rate
    )
    optimizer.build(model.weights)
    averages = [tf.Variable(values) for values in model.get_weights() if settings.averaging]

    def step(
        fixed: Tensor, own: Tensor, words: Tensor, lengths: Tensor, targets: Tensor, known: Tensor
    ) -> tuple[Tensor, Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(own)
            logits = apply(model, tf.concat([fixed, own], axis=1), words, lengths, training=True)
            losses = known * tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
            loss = tf.reduce_sum(losses) / settings.batch_size
        gradients, of_own = tape.gradient(loss, (model.weights, own))
        optimizer.apply(gradients)
        if averages:
            # A short memory at first, so that the random start is soon forgotten.
            done = tf.cast(optimizer.iterations, tf.float32)
            share = 1 - tf.minimum(settings.averaging, done / (done + 9))
            for average, weight in zip(averages, model.weights, strict=True):
                average.assign_add(share * (weight - average))
        return loss, tf.convert_to_tensor(of_own)

    per_label = tf.TensorSpec(model.output.shape)
    signature = [
        tf.TensorSpec((None, model.inputs[0].shape[2] - learned)),
        tf.TensorSpec((None, learned)),
        tf.TensorSpec((None, None), tf.int32),
        tf.TensorSpec((None,), tf.int32),
        per_label,
        per_label,
    ]
    return tf.function(step, autograph=False).get_concrete_function(*signature), averages
