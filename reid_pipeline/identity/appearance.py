"""The first cue: how alike two groups of sightings look, against how alike this site's people look."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reid_pipeline.identity.calibration import Calibration, shown
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import OWN_SPREAD


class Appearance(NamedTuple):
    vector: np.ndarray  # of unit length
    fidelity: float  # the cosine that it is expected to have with its person's true appearance


def appearance_of(prototypes: Sequence[Sighting], calibration: Calibration) -> Appearance | None:
    """Sightings that differ cancel each other's noise and raise the fidelity. Copies of one view do not."""
    if not prototypes or calibration.space is None:
        return None
    rows, weights = calibration.space.rows(prototypes), [shown(sighting) for sighting in prototypes]
    if len(rows) == 1:
        vector, length = rows[0].copy(), weights[0]  # a view would keep all its neighbours in memory
    else:
        total = np.array(weights, np.float32).dot(rows)
        vector = total / (length := math.sqrt(total.dot(total)) + 1e-9)
    # However often somebody is seen, another camera or hour shows them differently, so some noise stays.
    squared = calibration.same * (sum(weight**1.5 for weight in weights) / length) ** 2
    return Appearance(vector, math.sqrt(min(squared, 1 - OWN_SPREAD)))


def appearance_odds(a: Appearance | None, b: Appearance | None, calibration: Calibration) -> float:
    """Returns the log odds that they are one person."""
    if a is None or b is None:
        return 0.0
    return calibration.odds(float(a.vector.dot(b.vector)), a.fidelity * b.fidelity)
