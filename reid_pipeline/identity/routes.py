"""What is known of the ways between cameras, declared or learnt: how long they take, and which views overlap."""

import json
import math
from collections.abc import Mapping
from itertools import combinations

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.geometry import NEAR_S
from reid_pipeline.identity.sighting import Sighting

CLOCK_SLACK_S = 1.0  # between two cameras

ON_TIME = 1.0  # log odds for an arrival within a declared time
LATE = -1.0  # people linger, so this says little
# In one camera a person looks like themselves, so where fewer pairs than this are alike, it sees mostly strangers.
LEAST_RETURNING = 0.03
DOUBT = 1.0  # handovers added to both what was seen and what chance would give, so that a few say little

# Where two views overlap, most people in one have a look-alike in the other at that moment. Elsewhere few do.
TWINS_IF_OVERLAPPING = 0.7
TWINS_AT_FIRST = (1.6, 4.0)  # twins and chances: undecided
AT_ONCE_PER_S = 1.5
AT_ONCE_FROM_S, AT_ONCE_UP_TO_S = 0.3, 2.0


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
        twins, chances = self._counts.get(_twins_key(a.camera, b.camera), (0, 0))
        share = (twins + TWINS_AT_FIRST[0]) / (chances + TWINS_AT_FIRST[1])
        lack = math.log(min(max(share, 0.1) / TWINS_IF_OVERLAPPING, 1))
        return AT_ONCE_PER_S * min(together_s - AT_ONCE_FROM_S, AT_ONCE_UP_TO_S) * lack

    def count_transit(self, left: Sighting, arrived: Sighting, same_person: bool) -> None:
        if _is_transit(left, arrived):
            self._count(_route_key(left, arrived), same_person)
            for shift, share in (-1, 0.5), (0, 1), (1, 0.5):
                self._count(_transit_key(left, arrived, shift), same_person, share)

    def count_twin(self, camera: str, other_camera: str, found: bool) -> None:
        self._count(_twins_key(camera, other_camera), found)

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


def _twins_key(a: str, b: str) -> str:
    return f"route/{min(a, b)}/{max(a, b)}/twins"
