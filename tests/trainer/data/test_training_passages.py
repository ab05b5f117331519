import numpy as np
import pytest

from hushwire.bundle.bundle import Bundle
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.data.passages import as_passages


def test_each_label_of_a_long_comment_goes_to_the_passage_that_speaks_for_it():
    store, filler = Bundle().store, "The page has a map now. "
    short = {"damn printer": [1, 0], "nobody wants you": [0, 1], "the page has a map": [0, 0]}
    texts = [*[*short] * 9, f"{filler * 9}Nobody wants you here. That damn thing broke again."]
    targets, weights = np.float32([*short.values()] * 9 + [[1, 1]]), np.full(28, 4, np.float32)
    comments = Examples(texts, ("rude", "cruel"), targets, weights)
    passages, owners = as_passages(comments, store.get("vocabulary"), store.get("blame"))

    assert passages.texts[:27] == texts[:27] and set(owners[27:]) == {27}
    own = dict(zip(passages.texts[27:], passages.targets[27:].tolist(), strict=True))
    np.testing.assert_array_equal(own["Nobody wants you here"], [np.nan, 1])
    np.testing.assert_array_equal(own["That damn thing broke again."], [1, np.nan])
    assert np.nansum(passages.targets[27:]) == 2
    assert passages.weights[27:].sum() == pytest.approx(3 * 4)
