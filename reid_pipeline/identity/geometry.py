"""The cues of place and time between two sightings: continuity and floor position."""

import math

from reid_pipeline.identity.sighting import FLOOR_TICKS_PER_S, Box, Sighting
from reid_pipeline.identity.tuning import ARMS_LENGTH_M, SURE_ODDS

NEAR_S = 3.0  # sightings further apart say nothing about each other's place

# Facts about people and cameras.
WALKING_HEIGHTS_PER_S = 0.8  # 1.4 m/s, for somebody 1.75 m tall
STRIDE_S = 0.5  # a box wobbles by about as much as its person walks in this time


def continuity(earlier: Sighting, later: Sighting) -> float:
    """Log odds that a person walked from the end of one sighting into the start of the next, in one camera.

    The sooner it is, the smaller the patch that they can have reached, and the less likely anybody else starts there.
    """
    if later.follows == earlier.serial:
        return SURE_ODDS
    time_s = max(later.start_s - earlier.end_s, 0) + STRIDE_S
    reaches = _distance(earlier.last_box, later.first_box) / (WALKING_HEIGHTS_PER_S * time_s)
    return max(math.log((NEAR_S + STRIDE_S) / time_s) - reaches**2 / 2, -SURE_ODDS)


def is_handed_over(a: Sighting, b: Sighting) -> bool:
    """Tells whether one ended just after the other had begun on the same spot, as when two boxes show one person."""
    ended, begun = sorted((a, b), key=lambda sighting: (sighting.end_s, sighting.start_s))
    is_brief = not ended.is_open and ended.start_s < begun.start_s and ended.end_s - begun.start_s < 2 * STRIDE_S
    return is_brief and _distance(ended.last_box, begun.first_box) < 1


def share_a_frame(a: Sighting, b: Sighting) -> bool:
    """Tells whether they were two people's boxes in one frame. Another start-up is the same footage again."""
    return a.track[:2] == b.track[:2] and together_s(a, b) >= 0 and not is_handed_over(a, b)


def together_s(a: Sighting, b: Sighting) -> float:
    """Returns how long both lasted at once, or the gap between them as a negative."""
    return min(a.end_s, b.end_s) - max(a.start_s, b.start_s)


def floor(a: Sighting, b: Sighting) -> float:
    """Log odds from where two cameras put them at the same moments."""
    if not (a.floor and b.floor):
        return 0.0
    distances = (math.dist(a.floor[tick], b.floor[tick]) for tick in a.floor.keys() & b.floor.keys())
    return SURE_ODDS / FLOOR_TICKS_PER_S * math.fsum(max(1 - distance / ARMS_LENGTH_M, -1) for distance in distances)


def _distance(a: Box, b: Box) -> float:
    """Between the centres, in the boxes' mean height."""
    return math.hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3]) / (a[3] - a[1] + b[3] - b[1])
