"""The cues of place and time between two sightings: exclusion, continuity and floor position."""

import math
from itertools import combinations

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.sighting import Box, Sighting

NEAR_S = 3.0  # sightings further apart say nothing about each other's place
CLOCK_SLACK_S = 1.0  # between two cameras

SAME_TRACK = 3.0  # log odds that the tracker held on through a meeting
SAME_TRACK_AFTER_GAP = 2.0
NEARBY = 1.0  # log odds for a track that begins where another just ended
REACH_HEIGHTS = 0.3  # how far a box can jump at once, in its own heights
SPEED_HEIGHTS_PER_S = 0.7
JUMP = 3.0  # log odds against, for each height beyond that

SAME_SPOT_M = 0.9  # two cameras put one person's feet closer than this, and two people's seldom
FLOOR_PER_TICK = 1.5  # log odds, for feet on the very same spot


class Layout:
    """Which cameras are known to share no view."""

    def __init__(self, site: SiteConfig) -> None:
        self._declared = site.overlaps is not None
        self._overlapping = {frozenset(pair) for group in site.overlaps or () for pair in combinations(group, 2)}
        self._cameras = {camera.id for camera in site.cameras}
        self._walks = {frozenset(transit.between) for transit in site.transits if transit.min_s > 0}

    def excludes(self, a: Sighting, b: Sighting) -> bool:
        """Whether they must be two people, since they were in two places at once."""
        together_s = min(a.end_s, b.end_s) - max(a.start_s, b.start_s)
        if a.camera == b.camera:
            # Another start-up at the same time is the same footage again.
            return together_s >= 0 and a.track != b.track and a.track.startup == b.track.startup
        return together_s > CLOCK_SLACK_S and self._are_apart(frozenset((a.camera, b.camera)))

    def _are_apart(self, pair: frozenset[str]) -> bool:
        return pair in self._walks or (self._declared and pair <= self._cameras and pair not in self._overlapping)


def continuity(earlier: Sighting, later: Sighting) -> float:
    """Log odds that a person walked from the end of one sighting into the start of the next, in one camera."""
    gap_s = max(later.start_s - earlier.end_s, 0)
    if later.follows == earlier.serial:
        return SAME_TRACK if gap_s < 0.5 else SAME_TRACK_AFTER_GAP
    too_far = _distance(earlier.last_box, later.first_box) - REACH_HEIGHTS - SPEED_HEIGHTS_PER_S * gap_s
    return max(NEARBY * (1 - gap_s / NEAR_S) - JUMP * max(too_far, 0), -4)


def floor(a: Sighting, b: Sighting) -> float:
    """Log odds from where two cameras put them at the same moments."""
    distances = (math.dist(a.floor[tick], b.floor[tick]) for tick in a.floor.keys() & b.floor.keys())
    return FLOOR_PER_TICK * math.fsum(max(1 - distance / SAME_SPOT_M, -1) for distance in distances)


def _distance(a: Box, b: Box) -> float:
    """Between the centres, in the boxes' mean height."""
    return math.hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3]) / (a[3] - a[1] + b[3] - b[1])
