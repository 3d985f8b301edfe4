"""How long people take between cameras that do not overlap, by the handovers in the results."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby, pairwise

import numpy as np
from scipy import stats

from reid_pipeline.analytics.reader import Reader
from reid_pipeline.analytics.visits import visits_of

MOST_SIGHTINGS = 50_000
LONGEST_S = 600.0  # somebody who takes longer has been elsewhere
FEW = 5  # handovers: the median of fewer has no 90% interval
CHANCE = 0.01


def read_gaps(reader: Reader, shifts_s: Mapping[str, float]) -> dict[tuple[str, str], list[float]]:
    """Returns the times from leaving one camera to showing in the next, by the two cameras in that order."""
    gaps_s = defaultdict(list)
    newest = reader.sightings("1 ORDER BY start_s DESC LIMIT ?", MOST_SIGHTINGS)
    in_order = sorted(newest, key=lambda s: (s.identity, s.start_s + shifts_s.get(s.camera, 0)))
    for _, sightings in groupby(in_order, key=lambda sighting: sighting.identity):
        for left, reached in pairwise(visits_of(sightings)):
            gap_s = reached.start_s + shifts_s.get(reached.camera, 0) - left.end_s - shifts_s.get(left.camera, 0)
            if left.camera != reached.camera and gap_s < LONGEST_S:
                gaps_s[left.camera, reached.camera].append(gap_s)
    return gaps_s


def longest_usual_s(gaps_s: list[float]) -> int:
    """Returns Tukey's upper fence, which those who linger and wrong ids hardly move, with a second to spare."""
    low, high = np.quantile(gaps_s, [0.25, 0.75])
    return int(np.ceil(max(high + 1.5 * (high - low), 0) + 1))


def lopsided_s(there_s: list[float], back_s: list[float]) -> float | None:
    """Returns what to add to the second camera's times for a walk to take as long both ways, if it surely does not."""
    if not (there_s and back_s) or stats.mannwhitneyu(there_s, back_s).pvalue >= CHANCE:
        return None
    shift_s = float(np.median(back_s) - np.median(there_s)) / 2
    return shift_s if abs(shift_s) > 1 else None
