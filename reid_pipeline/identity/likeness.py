"""How a similarity turns into odds."""

import math

from reid_pipeline.identity.tuning import LIKENESS, LOOK_ALIKES, MODEL_ERROR


def similarity_odds(similarity: float, expected: float, spread: float) -> float:
    """Returns the log odds of a cosine for one person, who would have `expected`, against strangers and look-alikes.

    A cosine is distributed as a sample's correlation (Fisher, 1915), and strangers' spread tells the sample's size.
    """
    dimensions = 1 / (spread**2 + MODEL_ERROR**2)

    def against_strangers(mean: float) -> float:
        return dimensions * (math.log1p(-(mean**2)) / 2 - math.log1p(-mean * similarity))

    return against_strangers(expected) - math.log1p(math.exp(LOOK_ALIKES + against_strangers(LIKENESS * expected)))
