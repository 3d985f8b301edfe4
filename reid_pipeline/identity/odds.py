"""The two ways in which every cue keeps its odds modest."""

import math

from reid_pipeline.identity.tuning import PRIOR_CASES, SURE_ODDS


def tempered(odds: float) -> float:
    """Returns small log odds as they are, and large ones as a distribution with heavy tails would have them."""
    return SURE_ODDS * math.asinh(odds / SURE_ODDS)


def share(count: float, total: float, expected: float) -> float:
    """Returns count / total, drawn toward what was expected. What has never happened yet thus stays possible.

    The pull grows with the root of the total, as in the minimax estimate of a share, since a site's habits change.
    """
    cases = PRIOR_CASES + math.sqrt(total)
    return (count + cases * expected) / (total + cases)
