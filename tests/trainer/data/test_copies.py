import numpy as np

from hushwire_trainer.data.copies import with_copies
from hushwire_trainer.data.examples import Examples
from hushwire_trainer.recipe import Copies


def test_a_code_is_taught_as_abuse_and_as_a_number_and_unlabelled_rows_are_not_copied():
    texts = ["you Twit", "such a twit"] * 10 + ["you take bus 42 to such a town", "twit 7 or so"]
    targets = np.float32([[1]] * 20 + [[0], [np.nan]])
    rows = with_copies(Examples(texts, ("toxic",), targets, np.ones(22)), Copies(), {}, 0)
    copies = dict(zip(rows.texts[22:], rows.targets[22:, 0].tolist(), strict=True))
    assert copies == {"you TW17": 1, "such a TW17": 1, "you take bus TW17 to such a town": 0}
