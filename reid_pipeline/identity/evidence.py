"""Adding the cues up."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity import geometry
from reid_pipeline.identity.appearance import Appearance, appearance_odds
from reid_pipeline.identity.geometry import NEAR_S
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting

# Among many people somebody is alike by chance, so the odds of a return fall with each e-fold beyond a handful.
RETURNING = 0.2  # log odds for somebody just seen, over somebody new
HANDFUL = 8
PER_PEOPLE_SINCE = 0.9  # seen since this person was
PER_TRAFFIC = 0.8  # seen by the camera
MOST_TRAFFIC = 24  # or by evening a busy camera would link nobody
MOST_FROM_FLOOR = 8.0  # two who walk arm in arm must not become one by staying together
MOST_FROM_TRANSIT = 3.0  # either way, however many handovers there are


class Evidence(NamedTuple):
    """Log odds that two groups of sightings are one person."""

    appearance: float = 0.0
    continuity: float = 0.0
    floor: float = 0.0
    transit: float = 0.0
    at_once: float = 0.0
    prior: float = 0.0

    @property
    def total(self) -> float:
        return sum(self)

    def by_cue(self) -> dict[str, float]:
        return {cue: round(odds, 2) for cue, odds in self._asdict().items() if round(odds, 2)}


class Candidate(NamedTuple):
    group: Group
    appearance: Appearance | None


class Judge:
    def __init__(self, site: SiteConfig, routes: Routes) -> None:
        self._routes = routes
        self._match_window_s = site.identity.match_window.total_seconds()

    def weigh(self, a: Candidate, b: Candidate, population: float, traffic: float) -> Evidence | None:
        """None if they cannot be one person. Both cameras have seen `population` people, and the quieter `traffic`."""
        few, many = sorted((a.group, b.group), key=lambda group: len(group.sightings))
        floor = continuity = at_once = 0.0
        for sighting in few.sightings:
            same_camera = []
            for other in many.around(sighting, max(NEAR_S, self._routes.longest_walk_s)):
                together_s = min(sighting.end_s, other.end_s) - max(sighting.start_s, other.start_s)
                if other.camera != sighting.camera:
                    floor += geometry.floor(sighting, other)
                    at_once += self._routes.at_once(sighting, other, together_s)
                elif together_s < 0:
                    same_camera += [other] if together_s >= -NEAR_S else []
                elif other.track.startup == sighting.track.startup:  # another start-up is the same footage again
                    return None  # two boxes in one frame
            if same_camera:
                continuity += _continuity(sighting, few, same_camera)

        handovers = list(_handovers(few, many))
        transit = sum(self._routes.transit(*handover) for handover in handovers)
        gap_s = min(arrived.start_s - left.end_s for left, arrived in handovers)
        if at_once == -math.inf or gap_s > self._match_window_s:
            return None
        seen_since = min(population, *(abs(arrived.serial - left.serial) for left, arrived in handovers))
        busy = min(traffic, MOST_TRAFFIC)
        crowd = PER_PEOPLE_SINCE * math.log1p(seen_since / HANDFUL) + PER_TRAFFIC * math.log1p(busy / HANDFUL)
        prior = RETURNING - (0 if continuity > 0 or floor > 0 else crowd)
        appearance = appearance_odds(a.appearance, b.appearance)
        # Many take the same route, so a good time can back a likeness but not stand in for one.
        transit = min(max(transit, -MOST_FROM_TRANSIT), MOST_FROM_TRANSIT, max(appearance + 1, 0))
        return Evidence(appearance, continuity, min(floor, MOST_FROM_FLOOR), transit, at_once, prior)


def _continuity(sighting: Sighting, own: Group, others: list[Sighting]) -> float:
    """With the sightings that would come just before and after it in its camera, where these are the other's."""
    close = others + [near for near in own.around(sighting, NEAR_S) if near.camera == sighting.camera]
    close.sort(key=lambda near: (near.start_s, near.serial))
    index = close.index(sighting)
    odds = 0.0
    if index and close[index - 1] in others:
        odds += geometry.continuity(close[index - 1], sighting)
    if index + 1 < len(close) and close[index + 1] in others:
        odds += geometry.continuity(sighting, close[index + 1])
    return odds


def _handovers(few: Group, many: Group) -> Iterator[tuple[Sighting, Sighting]]:
    """The pairs, one from each group, that would come one after the other if the groups were joined."""
    places = [many.neighbours(sighting) for sighting in few.sightings]
    for index, (sighting, (before, after)) in enumerate(zip(few.sightings, places, strict=True)):
        if before and (index == 0 or places[index - 1][0] is not before):
            yield before, sighting
        if after and (index == len(places) - 1 or places[index + 1][1] is not after):
            yield sighting, after
