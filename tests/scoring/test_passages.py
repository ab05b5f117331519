import numpy as np
import pytest

from hushwire.scoring.passages import PASSAGE, worst_passage
from hushwire.text.tokens import Tokens

PLAIN, RUDE = 1, 2
BLAME = np.array([0, 3, 250], np.uint8)


def diluted(rows):
    """A model that excuses a rude word among many others."""
    shares = [20 * (rows.row(row) == RUDE).mean() for row in range(len(rows))]
    return np.minimum(shares, 1, dtype=np.float32)[:, None]


def scored(length, rude_at):
    ids = np.full(3 + length, PLAIN, np.int32)
    ids[:3] = ids[3 + np.array(rude_at, int)] = RUDE
    return worst_passage(Tokens.from_lengths(ids, np.array([3, length])), BLAME, diluted)[1, 0]


@pytest.mark.parametrize("place", [0, 5, 111, 127, 128, 2500, 4999])
def test_a_rude_passage_in_a_very_long_comment_scores_as_it_does_alone(place):
    assert scored(5000, [place]) == pytest.approx(scored(PASSAGE, [0]))


def test_context_of_a_usual_length_still_counts():
    assert scored(128, [60]) == pytest.approx(20 / 128)
    assert scored(128, [60]) < scored(200, [60]) < scored(2000, [60])


def test_a_passage_never_reaches_into_another_comment():
    assert scored(300, []) == 0
