"""Adding the cues up."""

from typing import NamedTuple

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity import geometry
from reid_pipeline.identity.appearance import Appearance, appearance_odds
from reid_pipeline.identity.calibration import Calibration
from reid_pipeline.identity.counts import Counts
from reid_pipeline.identity.geometry import NEAR_S
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.odds import tempered
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import LOYALTY
from reid_pipeline.identity.views import FORBIDDEN, Views

Step = tuple[Sighting, Sighting]
"""One person's sighting, and their next."""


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
    def __init__(self, site: SiteConfig, counts: Counts) -> None:
        self.routes, self.views = Routes(site, counts), Views(site, counts)
        self._match_window_s = site.identity.match_window.total_seconds()
        self._margin_s = max(NEAR_S, self.views.longest_walk_s)

    def weigh(self, a: Candidate, b: Candidate, calibration: Calibration) -> Evidence | None:
        """Returns None if they cannot be one person."""
        few, many = (a.group, b.group) if len(a.group.sightings) <= len(b.group.sightings) else (b.group, a.group)
        floor = continuity = at_once = 0.0
        shares_track = False
        for sighting in reversed(few.sightings):  # most suspects are ruled out by a frame that they share now
            same_camera = []
            for other in many.around(sighting, self._margin_s):
                if other.camera != sighting.camera:
                    if (odds := geometry.floor(sighting, other)) and self.views.trusts_floor(sighting, other):
                        floor += odds
                    at_once += self.views.at_once(sighting, other)
                elif (both_s := geometry.together_s(sighting, other)) < 0 or geometry.is_handed_over(sighting, other):
                    same_camera += [other] if both_s >= -NEAR_S else []
                    shares_track |= sighting.follows == other.serial or other.follows == sighting.serial
                elif geometry.share_a_frame(sighting, other):
                    return None
            if same_camera:
                continuity += _continuity(sighting, few, same_camera)

        made, broken = _steps(few, many)
        if at_once <= FORBIDDEN or min([later.start_s - left.end_s for left, later in made]) > self._match_window_s:
            return None
        prior = transit = 0.0
        if not shares_track:
            prior, transit = self._travel(made, broken)
            fidelity = min(a.appearance.fidelity, b.appearance.fidelity) if a.appearance and b.appearance else 0
            prior += LOYALTY * (1 - fidelity)
        appearance = appearance_odds(a.appearance, b.appearance, calibration)
        return Evidence(appearance, continuity, tempered(floor), transit, tempered(at_once), prior)

    def _travel(self, made: list[Step], broken: list[Step]) -> tuple[float, float]:
        """Returns the odds that the later group begins with a return, and what the routes add.

        Of the other steps only the mean counts. One wrong sighting spoils several, so they are not independent.
        """
        prior, transit = self.routes.odds(*made[0])
        if not broken:  # one group begins after the other's last sighting has
            return prior, transit
        gained, lost = (
            sum([sum(self.routes.odds(*step)) for step in steps if not step[1].follows]) for steps in (made[1:], broken)
        )
        return prior, transit + (gained - lost) / len(broken)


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


def _steps(few: Group, many: Group) -> tuple[list[Step], list[Step]]:
    """Returns the steps that joining the groups would make, in order of time, and those that it would break."""
    for earlier, later in (many.sightings[-1], few.sightings[0]), (few.sightings[-1], many.sightings[0]):
        if earlier.start_s < later.start_s:  # as for most pairs
            return [(earlier, later)], []
    made, broken = [], []
    places = [many.neighbours(sighting) for sighting in few.sightings]
    for index, (sighting, (before, after)) in enumerate(zip(few.sightings, places, strict=True)):
        if before and (index == 0 or places[index - 1][0] is not before):
            made.append((before, sighting))
            broken += [(few.sightings[index - 1], sighting)] if index else []
        if after and (index == len(places) - 1 or places[index + 1][1] is not after):
            made.append((sighting, after))
            broken += [(before, after)] if before else []
    return made, broken
