"""Adding the cues up."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity import geometry
from reid_pipeline.identity.appearance import Appearance, appearance_odds
from reid_pipeline.identity.calibration import USUAL_RETURNS, Calibration
from reid_pipeline.identity.geometry import NEAR_S
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import RETURNING

MOST_FROM_FLOOR = 8.0  # two who walk arm in arm must not become one by staying together
MOST_FROM_AT_ONCE = 8.0  # a likeness can outweigh it, since the clocks may be wrong
MOST_FROM_TRANSIT = 3.0  # either way, however many handovers there are
HANDFUL = 3  # the people seen last are about equally likely to return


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

    def weigh(self, a: Candidate, b: Candidate, calibration: Calibration) -> Evidence | None:
        """Returns None if they cannot be one person."""
        few, many = sorted((a.group, b.group), key=lambda group: len(group.sightings))
        floor = continuity = at_once = 0.0
        for sighting in few.sightings:
            same_camera = []
            for other in many.around(sighting, max(NEAR_S, self._routes.longest_walk_s)):
                together_s = min(sighting.end_s, other.end_s) - max(sighting.start_s, other.start_s)
                if other.camera != sighting.camera:
                    floor += self._routes.floor(sighting, other)
                    at_once += self._routes.at_once(sighting, other, together_s)
                elif together_s < 0 or geometry.is_handed_over(sighting, other):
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
        prior = 0.0 if continuity > 0 or floor > 0 else _prior(a.group, b.group, handovers, calibration)
        appearance = appearance_odds(a.appearance, b.appearance, calibration)
        # Many take the same route, so a good time can back a likeness but not stand in for one.
        transit = min(max(transit, -MOST_FROM_TRANSIT), MOST_FROM_TRANSIT, max(appearance + 1, 0))
        return Evidence(
            appearance, continuity, min(floor, MOST_FROM_FLOOR), transit, max(at_once, -MOST_FROM_AT_ONCE), prior
        )


def _prior(a: Group, b: Group, handovers: list[tuple[Sighting, Sighting]], calibration: Calibration) -> float:
    """Returns the log odds that the later group is this very person's return, and not somebody new.

    The camera's odds of any return are shared out among the people, by Zipf's law of how many were seen since.
    """
    earlier, later = sorted((a.sightings[0], b.sightings[0]), key=lambda sighting: sighting.serial)
    people = 1 + max(calibration.people.get(camera, 0) for camera in {earlier.camera, later.camera})
    since = min(people, *(abs(arrived.serial - left.serial) / 2 for left, arrived in handovers))
    share = 1 / ((since + HANDFUL) * math.log1p(people / HANDFUL))
    returns = calibration.returns.get(later.camera, USUAL_RETURNS)
    return RETURNING + math.log(min(share, 1) * returns / (1 - returns))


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
