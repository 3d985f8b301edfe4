"""The two ways in which every cue keeps its odds modest."""

import math

from reid_pipeline.identity.tuning import PRIOR_CASES, SURE_ODDS, SURPRISE


def tempered(odds: float) -> float:
    """Returns small log odds as they are, and large ones as a distribution with heavy tails would have them."""
    return SURE_ODDS * math.asinh(odds / SURE_ODDS)


def share(count: float, total: float, expected: float) -> float:
    """Returns count / total, drawn toward what was expected. What has never happened yet thus stays possible."""
    cases = PRIOR_CASES + SURPRISE * total
    return (count + cases * expected) / (total + cases)
