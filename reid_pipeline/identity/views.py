"""What it says that two cameras saw somebody at the same moments. All of it rests on their clocks.

So each rule is checked against the pairs of sightings that look alike, and stands aside where these keep breaking it.
"""

import math
from itertools import combinations

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity import geometry
from reid_pipeline.identity.counts import Counts, Key
from reid_pipeline.identity.routes import CLOCK_SLACK_S
from reid_pipeline.identity.sighting import Sighting

FORBIDDEN = -100.0  # log odds that no other cue can outweigh


class Views:
    def __init__(self, site: SiteConfig, counts: Counts) -> None:
        self._walks_s = {frozenset(transit.between): transit.min_s for transit in site.transits if transit.min_s}
        self.longest_walk_s = max(self._walks_s.values(), default=0)
        self._overlapping = {frozenset(pair) for group in site.overlaps or () for pair in combinations(group, 2)}
        self._declared = {camera.id for camera in site.cameras if site.overlaps is not None}
        self._counts = counts

    def at_once(self, a: Sighting, b: Sighting) -> float:
        """Returns the log odds against one person being in these two cameras at once, or so soon after each other."""
        if not self._is_too_soon(a, b):
            return 0.0
        pair, counts, key = frozenset((a.camera, b.camera)), self._counts, _key(a, b)
        # Where views overlap or clocks differ, look-alikes are as common at these moments as at others, or more so.
        twins = counts[*key, "together", "alike"]
        by_chance = counts[*key, "together"] * counts[*key, "apart", "alike"] / (counts[*key, "apart"] + 1)
        if (pair in self._walks_s or pair <= self._declared) and twins < max(2, by_chance / 2):
            return FORBIDDEN
        return 0.0 if a.floor and b.floor else math.log(min((twins + 1) / (by_chance + 1), 1))

    def trusts_floor(self, a: Sighting, b: Sighting) -> bool:
        """Tells whether most look-alikes stand on one spot, as they do unless a clock or a homography is wrong."""
        key = _key(a, b)
        return self._counts[*key, "same spot"] >= self._counts[*key, "other spot"]

    def count(self, a: Sighting, b: Sighting, pairs: int = 1) -> None:
        """Takes sightings of two cameras that are close in time, the earlier first, which stand for so many pairs."""
        if b.follows is None:  # or one pair would count again at every cut
            self._counts.add(self._when(a, b), pairs)

    def count_alike(self, a: Sighting, b: Sighting) -> None:
        """Takes each such pair that looks alike."""
        if b.follows is None:
            self._counts.add((*self._when(a, b), "alike"), 1)
        if odds := geometry.floor(a, b):
            self._counts.add((*_key(a, b), "same spot" if odds > 0 else "other spot"), 1)

    def _when(self, a: Sighting, b: Sighting) -> Key:
        return *_key(a, b), "together" if self._is_too_soon(a, b) else "apart"

    def _is_too_soon(self, a: Sighting, b: Sighting) -> bool:
        pair, gap_s = frozenset((a.camera, b.camera)), -geometry.together_s(a, b)
        if pair in self._overlapping and pair not in self._walks_s:
            return False
        return gap_s < self._walks_s.get(pair, 0) - CLOCK_SLACK_S


def _key(a: Sighting, b: Sighting) -> Key:
    return "views", min(a.camera, b.camera), max(a.camera, b.camera)
