"""The cues of place and time between two sightings: continuity and floor position."""

import math

from reid_pipeline.identity.sighting import Box, Sighting
from reid_pipeline.identity.tuning import SAME_TRACK

NEAR_S = 3.0  # sightings further apart say nothing about each other's place

DOUBLED_S, DOUBLED_HEIGHTS = 1.0, 1.0  # for how long, and how far apart, two boxes can show one person

NEARBY = 1.0  # log odds for a track that begins where another just ended
REACH_HEIGHTS = 0.3  # how far a box can jump at once, in its own heights
SPEED_HEIGHTS_PER_S = 0.7
JUMP = 3.0  # log odds against, for each height beyond that

SAME_SPOT_M = 0.9  # two cameras put one person's feet closer than this, and two people's seldom
FLOOR_PER_TICK = 1.5  # log odds, for feet on the very same spot


def continuity(earlier: Sighting, later: Sighting) -> float:
    """Log odds that a person walked from the end of one sighting into the start of the next, in one camera."""
    gap_s = max(later.start_s - earlier.end_s, 0)
    if later.follows == earlier.serial:
        return SAME_TRACK if gap_s < 0.5 else SAME_TRACK - 1
    too_far = _distance(earlier.last_box, later.first_box) - REACH_HEIGHTS - SPEED_HEIGHTS_PER_S * gap_s
    return max(NEARBY * (1 - gap_s / NEAR_S) - JUMP * max(too_far, 0), -4)


def is_handed_over(a: Sighting, b: Sighting) -> bool:
    """Tells whether one ended just after the other had begun on the same spot, as when two boxes show one person."""
    ended, begun = sorted((a, b), key=lambda sighting: (sighting.end_s, sighting.start_s))
    is_brief = not ended.is_open and ended.start_s < begun.start_s and ended.end_s - begun.start_s < DOUBLED_S
    return is_brief and _distance(ended.last_box, begun.first_box) < DOUBLED_HEIGHTS


def floor(a: Sighting, b: Sighting) -> float:
    """Log odds from where two cameras put them at the same moments."""
    if not (a.floor and b.floor):
        return 0.0
    distances = (math.dist(a.floor[tick], b.floor[tick]) for tick in a.floor.keys() & b.floor.keys())
    return FLOOR_PER_TICK * math.fsum(max(1 - distance / SAME_SPOT_M, -1) for distance in distances)


def _distance(a: Box, b: Box) -> float:
    """Between the centres, in the boxes' mean height."""
    return math.hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3]) / (a[3] - a[1] + b[3] - b[1])
