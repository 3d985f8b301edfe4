"""The cue of transit times between cameras, declared or learnt."""

import json
import math
from collections.abc import Mapping

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.geometry import CLOCK_SLACK_S, NEAR_S
from reid_pipeline.identity.sighting import Sighting

ON_TIME = 1.0  # log odds for an arrival within a declared time
TOO_SOON = -8.0
LATE = -1.0  # people linger, so this says little
DOUBT = 1.0  # handovers added to both what was seen and what chance would give, so that a few say little
AT_ONCE = -2  # the bin of sightings at the same time. Neighbouring bins share their counts, and it has none.
ALL = "transit/all"


class Transits:
    """For each route and time on it, counts how often the person who had left was the one who arrived."""

    def __init__(self, site: SiteConfig, records: Mapping[str, bytes]) -> None:
        self._declared = {frozenset(transit.between): transit for transit in site.transits}
        # Handovers, and chances of one.
        self._counts = {ALL: [1.0, 10.0]} | {k: json.loads(v) for k, v in records.items() if k.startswith("transit/")}
        self._changed: set[str] = set()

    def evidence(self, left: Sighting, arrived: Sighting) -> float:
        """Log odds that the person of one sighting is next seen in the other."""
        if not _is_transit(left, arrived):
            return 0.0
        gap_s = arrived.start_s - left.end_s
        if transit := self._declared.get(frozenset((left.camera, arrived.camera))):
            too_soon = max(gap_s, 0) < transit.min_s - CLOCK_SLACK_S
            return TOO_SOON if too_soon else ON_TIME if gap_s <= transit.max_s else LATE
        handovers, chances = self._counts.get(_key(left, arrived, _bin(gap_s)), (0, 0))
        by_chance = chances * self._counts[ALL][0] / self._counts[ALL][1]
        return math.log((handovers + DOUBT) / (by_chance + DOUBT))

    def learn(self, left: Sighting, arrived: Sighting, same_person: bool) -> None:
        if _is_transit(left, arrived):
            step = _bin(arrived.start_s - left.end_s)
            beside = {} if step == AT_ONCE else {_key(left, arrived, step + side): 0.5 for side in (-1, 1)}
            for key, share in {ALL: 1, _key(left, arrived, step): 1, **beside}.items():
                handovers, chances = self._counts.get(key, (0, 0))
                self._counts[key] = [handovers + share * same_person, chances + share]
                self._changed.add(key)

    def take_changes(self) -> dict[str, bytes]:
        changed, self._changed = self._changed, set()
        return {key: json.dumps(self._counts[key]).encode() for key in sorted(changed)}


def _is_transit(left: Sighting, arrived: Sighting) -> bool:
    """Not for a cut in a track, or a short break in one camera: there continuity speaks."""
    return arrived.follows is None and (left.camera != arrived.camera or arrived.start_s - left.end_s > NEAR_S)


def _key(left: Sighting, arrived: Sighting, step: int) -> str:
    return f"transit/{left.camera}/{arrived.camera}/{step}"


def _bin(gap_s: float) -> int:
    """Each bin is about 1.4 times as long as the last."""
    return AT_ONCE if gap_s < 0 else int(2 * math.log2(1 + gap_s / 2))
