import numpy as np
import pytest

from reid_pipeline.boxfiles.scores import to_unit_scale
from reid_pipeline.tracking.tracker import START_SCORE


def scaled(*scores):
    return to_unit_scale(values := np.array(scores, float))(values).tolist()


@pytest.mark.parametrize(
    ("weak", "sure"),
    [
        ([0, 0.3], [0.6, 1]),
        ([-1, -0.4, 0.05], [0.9, 1.8, 3]),
        ([0.05], [1.8]),
        ([-9, -2], [3, 11, 12]),
        ([0.9, 5, 30], [60, 99]),
        ([50], [700, 990]),
        ([-4, -2], [-0.3, -0.01]),
        ([], [1.5, 2, 3]),
    ],
    ids=["shares", "margins", "positive margins", "logits", "percent", "per mille", "logarithms", "all sure"],
)
def test_scores_keep_their_order_and_only_sure_ones_start_a_track(weak, sure):
    scores = np.array(scaled(*weak, *sure))
    assert (np.diff(scores) > 0).all() and scores[0] >= 0 and scores[-1] <= 1
    assert (scores >= START_SCORE).tolist() == [False] * len(weak) + [True] * len(sure)


def test_shares_stay_as_they_are_and_no_score_is_1():
    assert scaled(0.25, -1, np.nan) == [0.25, 1, 1]
    assert scaled(-1, -1) == scaled(0, 0) == scaled(np.nan, np.nan) == [1, 1]
