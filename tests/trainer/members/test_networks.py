import numpy as np
import pytest
import tensorflow as tf

from hushwire.errors import HushwireError
from hushwire.members.chunks import pad
from hushwire_trainer.members.keras.architectures import ENCODERS, build_network
from hushwire_trainer.members.keras.fit import apply, fit_network
from hushwire_trainer.recipe import PAPER_ENCODERS, NetworkSettings
from tests.tiny_networks import TABLE, margins, random_network, random_rows, tokens_of

pytestmark = pytest.mark.filterwarnings("ignore:Layer .* with a mask attached")

ROWS = random_rows([*range(12)] * 16)
TOKENS = tokens_of(ROWS)
HAS_A_LOW_ID = np.array([[min(row, default=9) < 5] for row in ROWS], np.float32)
ONES = np.ones(len(ROWS), np.float32)


def fit(targets=HAS_A_LOW_ID, weights=ONES, seed=0, start=None, after_epoch=None, **changes):
    small = {"encoder": "cnn", "units": 16, "epochs": 2, "batch_size": 16, "learning_rate": 0.02}
    settings = NetworkSettings(**small | changes)
    return fit_network(settings, TOKENS, TABLE, targets, weights, seed, start, after_epoch)


def probabilities(model):
    return 1 / (1 + np.exp(-margins(model, TOKENS, TABLE)))


def test_every_encoder_can_be_named_in_settings():
    assert {*PAPER_ENCODERS, "bigru_max"} == set(ENCODERS)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_quick_reader_gives_the_outputs_and_gradients_of_plain_keras(encoder):
    model, _ = random_network(encoder)
    ids, lengths = pad(tokens_of(random_rows([5, 0, 1, 3, 5])))
    upstream = np.random.default_rng(3).normal(size=(5, 3)).astype(np.float32)
    vectors = tf.constant(TABLE.dequantised())
    with tf.GradientTape(persistent=True) as tape:
        quick = apply(model, vectors, tf.constant(ids), tf.constant(lengths), False) * upstream
        plain = model([TABLE.rows(ids), ids != 0]) * upstream

    np.testing.assert_allclose(quick, plain, atol=1e-4)
    gradients = (tape.gradient(output, model.weights) for output in (quick, plain))
    for ours, theirs in zip(*gradients, strict=True):
        assert np.abs(theirs).max() > 0
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_padding_never_changes_what_keras_gives(encoder):
    model, _ = random_network(encoder)
    rows = random_rows([0, 1, 4])
    ids = tokens_of(rows).padded(7)
    alone = np.concatenate([margins(model, tokens_of([row]), TABLE) for row in rows])
    np.testing.assert_allclose(model([TABLE.rows(ids), ids != 0]), alone, atol=1e-4)


def test_paper_head_is_the_default():
    model = build_network(NetworkSettings(encoder="cnn_bilstm"), 300, 1)
    shapes = [weight.shape for weight in model.get_weights() if weight.ndim > 1]
    assert shapes == [(300, 400), (100, 400)] * 2 + [(3, 200, 64), (64, 50), (50, 2)]


@pytest.mark.parametrize("encoder", ["cnn", "bigru_max"])
def test_network_learns_and_reports_each_epoch(encoder):
    reports = []
    model = fit(
        encoder=encoder,
        epochs=15,
        output="sigmoid",
        vector_dropout=0.05,
        decay=True,
        averaging=0.9,
        after_epoch=lambda *report: reports.append((*report[:2], probabilities(report[2]))),
    )
    epochs, losses, seen = zip(*reports, strict=True)
    assert epochs == tuple(range(1, 16))
    assert losses[-1] < losses[0] / 2
    assert ((probabilities(model) > 0.5) == HAS_A_LOW_ID).mean() > 0.9
    np.testing.assert_array_equal(seen[-1], probabilities(model))


def test_seed_decides_the_model():
    first, again, other = (probabilities(fit(seed=seed, vector_dropout=0.1)) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 0.01


def test_unknown_targets_and_weightless_rows_teach_nothing():
    third = np.arange(len(ROWS)) // 12 % 3
    targets = np.float32([[0.8, 0.2], [np.nan, 0.2], [0, 1]])[third]
    model = fit(targets, (third < 2).astype(np.float32), epochs=10, decay=True)
    np.testing.assert_allclose(probabilities(model).mean(axis=0), [0.8, 0.2], atol=0.05)


def test_fitting_goes_on_from_a_copy_of_the_starting_model():
    start = fit()
    before = probabilities(start)
    moved = np.abs(probabilities(fit(start=start, seed=5, learning_rate=1e-5)) - before).max()
    assert 0 < moved < 0.02
    np.testing.assert_array_equal(probabilities(start), before)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_divergence_is_an_error():
    with pytest.raises(HushwireError, match="cnn diverged"):
        fit(learning_rate=1e30)


def test_plain_keras_as_on_a_gpu_trains_the_same_model(monkeypatch):
    quick = probabilities(fit(encoder="gru", epochs=1))
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["GPU:0"])
    np.testing.assert_allclose(probabilities(fit(encoder="gru", epochs=1)), quick, atol=1e-3)
