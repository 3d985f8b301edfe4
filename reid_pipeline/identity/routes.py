"""What is known of the ways between cameras, declared or learnt: how long they take, and which views overlap."""

import json
import math
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity import geometry
from reid_pipeline.identity.geometry import NEAR_S
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import AT_ONCE

CLOCK_SLACK_S = 1.0  # between two cameras

ON_TIME = 1.0  # log odds for an arrival within a declared time
LATE = -1.0  # people linger, so this says little
# In one camera a person looks like themselves, so where fewer pairs than this are alike, it sees mostly strangers.
LEAST_RETURNING = 0.03
DOUBT = 1.0  # handovers added to both what was seen and what chance would give, so that a few say little

AT_ONCE_FROM_S, AT_ONCE_UP_TO_S = 0.3, 2.0
AGREEING = 0.3, 0.55  # the shares of look-alikes on one spot at which the floor counts for nothing, and in full


class Routes:
    """Everything learnt is a pair of counts: how often something happened, and how often it could have."""

    def __init__(self, site: SiteConfig, records: Mapping[str, bytes]) -> None:
        self._transits = {frozenset(transit.between): transit for transit in site.transits}
        self.longest_walk_s = max((transit.min_s for transit in site.transits), default=0)
        self._overlapping = {frozenset(pair) for group in site.overlaps or () for pair in combinations(group, 2)}
        self._declared = {camera.id for camera in site.cameras if site.overlaps is not None}
        self._counts = {k: json.loads(v) for k, v in records.items() if k.startswith("route/")}
        self._changed: set[str] = set()

    def transit(self, left: Sighting, arrived: Sighting) -> float:
        """Log odds that the person of one sighting is next seen in the other."""
        if not _is_transit(left, arrived):
            return 0.0
        gap_s = arrived.start_s - left.end_s
        if declared := self._transits.get(frozenset((left.camera, arrived.camera))):
            return ON_TIME if gap_s <= declared.max_s else LATE
        handovers, chances = self._counts.get(_transit_key(left, arrived), (0, 0))
        # Against this route at any time, since people look less alike between some cameras than between others.
        ever, all_chances = self._counts.get(_route_key(left, arrived), (0, 1))
        by_chance = chances * max(ever / all_chances, LEAST_RETURNING if left.camera == arrived.camera else 0)
        return math.log((handovers + DOUBT) / (by_chance + DOUBT))

    def at_once(self, a: Sighting, b: Sighting, together_s: float) -> float:
        """Log odds against one person being in these two cameras at once, for so long. Impossible is -inf.

        A negative time is the gap between the two.
        """
        pair = frozenset((a.camera, b.camera))
        if (walk := self._transits.get(pair)) and walk.min_s and -together_s < walk.min_s - CLOCK_SLACK_S:
            return -math.inf
        if together_s <= AT_ONCE_FROM_S or pair in self._overlapping:
            return 0.0
        if pair <= self._declared:
            return -math.inf if together_s > CLOCK_SLACK_S else 0.0
        if a.floor and b.floor:  # then the floor says it better
            return 0.0
        # Where views overlap, look-alikes are as common at one moment as at others, or more so. Ask for no more than
        # that: people who stay in both views are as alike at any two moments.
        twins, chances = self._counts.get(_pair_key(a, b, "together"), (0, 0))
        alike, pairs = self._counts.get(_pair_key(a, b, "apart"), (0, 0))
        by_chance = chances * (alike + 1) / (pairs + 10)
        lack = math.log(min((twins + DOUBT / 2) / (by_chance + DOUBT), 1))
        return AT_ONCE * min((together_s - AT_ONCE_FROM_S) / AT_ONCE_UP_TO_S, 1) * lack

    def floor(self, a: Sighting, b: Sighting) -> float:
        """Returns the floor's log odds, less and less of them where look-alikes seldom stand on one spot.

        That is so where the two cameras' clocks differ, or a homography is wrong.
        """
        if not (odds := geometry.floor(a, b)):
            return 0.0
        agreed, twins = self._counts.get(_pair_key(a, b, "floor"), (0, 0))
        return odds * float(np.interp((agreed + DOUBT) / (twins + DOUBT), AGREEING, (0, 1)))

    def count_transit(self, left: Sighting, arrived: Sighting, same_person: bool) -> None:
        if _is_transit(left, arrived):
            self._count(_route_key(left, arrived), same_person)
            for shift, share in (-1, 0.5), (0, 1), (1, 0.5):
                self._count(_transit_key(left, arrived, shift), same_person, share)

    def count_pair(self, a: Sighting, b: Sighting, same_person: bool) -> None:
        """Takes sightings of two cameras that are close in time."""
        together_s = min(a.end_s, b.end_s) - max(a.start_s, b.start_s)
        if together_s <= 0:
            self._count(_pair_key(a, b, "apart"), same_person)
        elif together_s > AT_ONCE_FROM_S:
            self._count(_pair_key(a, b, "together"), same_person)
            if same_person and (odds := geometry.floor(a, b)):
                self._count(_pair_key(a, b, "floor"), odds > 0)

    def take_changes(self) -> dict[str, bytes]:
        changed, self._changed = self._changed, set()
        return {key: json.dumps(self._counts[key]).encode() for key in sorted(changed)}

    def _count(self, key: str, happened: bool, share: float = 1) -> None:
        times, chances = self._counts.get(key, (0, 0))
        self._counts[key] = [times + share * happened, chances + share]
        self._changed.add(key)


def _is_transit(left: Sighting, arrived: Sighting) -> bool:
    """Not a cut in a track, a short break in one camera, or two views at once: other cues speak for those."""
    least_gap_s = NEAR_S if left.camera == arrived.camera else -CLOCK_SLACK_S
    return arrived.follows is None and arrived.start_s - left.end_s > least_gap_s


def _route_key(left: Sighting, arrived: Sighting) -> str:
    return f"route/{left.camera}/{arrived.camera}"


def _transit_key(left: Sighting, arrived: Sighting, shift: int = 0) -> str:
    """Times fall into bins, each about 1.4 times as long as the last."""
    step = int(2 * math.log2(1 + max(arrived.start_s - left.end_s, 0) / 2))
    return f"{_route_key(left, arrived)}/{step + shift}"


def _pair_key(a: Sighting, b: Sighting, name: str) -> str:
    return f"route/{min(a.camera, b.camera)}/{max(a.camera, b.camera)}/{name}"
