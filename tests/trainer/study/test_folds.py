import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hushwire_trainer.study.folds import deal, group_copies, make_folds


@given(st.lists(st.tuples(st.integers(0, 40), st.booleans())), st.integers(2, 6))
def test_copies_never_straddle_and_each_row_is_tested_once(rows, count):
    rows += [(100 + row, row % 2 == 0) for row in range(12)]
    groups, positive = map(np.array, zip(*rows, strict=True))
    folds = make_folds(groups, positive, count, seed=1)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(rows)))
    for fold in folds:
        sides = [fold.training, fold.calibration, fold.test]
        assert sum(map(len, sides)) == len(rows)
        assert sum(len(set(groups[side])) for side in sides) == len(set(groups))
        assert all(len(set(positive[side])) == 2 for side in sides)


def test_piles_are_stratified_and_follow_the_seed():
    groups, positive = np.arange(1000), np.arange(1000) < 50
    piles = deal(groups, positive, 5, seed=0)
    assert np.bincount(piles[positive]).tolist() == [10] * 5
    assert np.bincount(piles).tolist() == [200] * 5
    assert (piles == deal(groups, positive, 5, seed=0)).all()
    assert (piles != deal(groups, positive, 5, seed=1)).any()


def test_case_and_spacing_do_not_make_a_comment_new():
    assert group_copies(["Go away", "go  AWAY\n", "go away!"]).tolist() == [0, 0, 1]
