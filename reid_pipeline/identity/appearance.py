"""The first cue: how alike two groups of sightings look, against how alike this site's people look."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reid_pipeline.identity.calibration import Calibration, clarity
from reid_pipeline.identity.likeness import similarity_odds
from reid_pipeline.identity.sighting import Sighting

MOST_FIDELITY = 0.9  # however often somebody is seen, another camera or hour shows them differently


class Appearance(NamedTuple):
    vector: np.ndarray  # of unit length
    fidelity: float  # the cosine that it is expected to have with its person's true appearance
    weight: float


def appearance_of(prototypes: Sequence[Sighting], calibration: Calibration) -> Appearance | None:
    """Sightings that differ cancel each other's noise and raise the fidelity. Copies of one view do not."""
    if not prototypes or calibration.space is None:
        return None
    clear = clarity(prototypes)
    weights = clear**3
    total = weights @ calibration.space.units(prototypes)
    length = math.sqrt(total @ total) + 1e-9
    fidelity = min(math.sqrt(calibration.same) * float(weights @ clear) / length, MOST_FIDELITY)
    return Appearance(total / length, fidelity, sum(sighting.weight for sighting in prototypes))


def appearance_odds(a: Appearance | None, b: Appearance | None, calibration: Calibration) -> float:
    """Returns the log odds that they are one person."""
    if a is None or b is None:
        return 0.0
    return similarity_odds(float(a.vector @ b.vector), a.fidelity * b.fidelity, calibration.spread)
