"""Scores on any scale -> 0..1, in the same order."""

from collections.abc import Callable

import numpy as np

NO_SCORE = -1
SURE_PERCENT = 50  # margins and logits stay far below it


def to_unit_scale(scores: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Returns the map that suits all these scores of one detector. It gives 1 where there is no score.

    It does not stretch them over 0..1, which would turn half of a file of sure boxes into weak ones.
    """
    given = np.unique(scores[np.isfinite(scores)])
    others = given[given != NO_SCORE]
    lowest, highest = others.min(initial=np.inf), others.max(initial=0)
    full = max(highest, 100) if highest >= SURE_PERCENT else 1
    is_share = lowest >= 0 and highest <= full

    def scaled(values: np.ndarray) -> np.ndarray:
        if len(given) < 2 and highest <= 0:  # a filler, such as 0 or -1
            return np.ones(len(values))
        if is_share:
            values = np.where(values == NO_SCORE, 1, values / full)
        elif highest <= 0:  # logarithms of probabilities
            values = np.exp(values)
        else:  # a margin or a logit: all but unchanged around 0.5, and slow to level off, so that no two become equal
            values = 0.5 + np.arctan(np.pi * (values / full - 0.5)) / np.pi
        return np.nan_to_num(values, nan=1)

    return scaled
