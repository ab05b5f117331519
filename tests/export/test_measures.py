import numpy as np
import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from hushwire_export.quality.measures import MEASURES, measure


def test_both_classes_get_the_figures_of_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.random(300) < 0.2
    scores = 0.4 * truth + 0.7 * random.random(300)
    found = measure(truth, scores)
    assert list(found) == list(MEASURES)
    assert found["accuracy"] == accuracy_score(truth, scores >= 0.5)
    figures = precision_recall_fscore_support(truth, scores >= 0.5)
    for name, expected in zip(["precision", "recall", "f1"], figures, strict=False):
        assert [found[f"{name}_negative"], found[f"{name}_positive"]] == pytest.approx(expected)


def test_unknown_rows_are_left_out_and_an_even_split_is_negative():
    found = measure([np.nan, 0.5, 0.6], [0.9, 0.1, 0.8])
    assert found["accuracy"] == found["roc_auc"] == found["pr_auc"] == 1


def test_what_one_class_leaves_undefined_is_nan():
    found = measure([0, 0], [0.1, 0.2])
    assert np.isnan([found["roc_auc"], found["pr_auc"], found["precision_positive"]]).all()
    assert found["recall_negative"] == 1
