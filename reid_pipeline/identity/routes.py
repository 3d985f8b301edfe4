"""Where and when people turn up next, against how often somebody new does.

A person's sightings form a Markov chain over cameras and gaps. Each share in it is learnt from the site, and starts
from the next broader one: a route's gaps from the site's, and a camera's routes from how busy the others are.
"""

import math
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, pairwise, permutations

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.counts import Counts
from reid_pipeline.identity.odds import share
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import RETURNING

CLOCK_SLACK_S = 1.0  # two cameras' clocks agree no better than this
BINS = 32  # of gaps, up to a day. The first is for no gap at all, and each other is 1.4 times as long as the last.
DURING = 0
WIDTHS_S = [end - start for start, end in pairwise(2 ** ((step + 1) / 2) for step in range(BINS + 1))]

# Before the first track, short gaps are assumed to be the most common.
GAPS = [(step + BINS / 4) ** -2 for step in range(BINS)]


class Routes:
    def __init__(self, site: SiteConfig, counts: Counts) -> None:
        self._declared = {frozenset(transit.between): transit for transit in site.transits}
        self._overlapping = {pair for group in site.overlaps or () for pair in permutations(group, 2)}
        self._counts = counts
        self._gaps, self._route = cache(self._site_gaps), cache(self._route_odds)
        self._newcomers = cache(self._share_of_newcomers)

    def odds(self, left: Sighting, arrived: Sighting) -> tuple[float, float]:
        """Returns the log odds that the later sighting is the earlier one's person next seen, and not somebody new.

        They come in two parts: for such a gap anywhere on the site, and what this route adds.
        """
        step = _bin(arrived.start_s - left.end_s)
        # How many sightings begin in a gap's bin goes by how many began meanwhile, so a crowd counts at once.
        part = 1 if step == DURING else WIDTHS_S[step] / (abs(arrived.start_s - left.start_s) + WIDTHS_S[step])
        sightings = part * (abs(arrived.serial - left.serial) + 1)
        prior = math.log(self._gaps()[1][step] / (sightings * self._newcomers()))
        return prior, 0.0 if arrived.follows else self._route(left.camera, arrived.camera, step)

    def count(self, arrived: Sighting, origins: Iterable[tuple[Sighting, float]]) -> None:
        """Takes the sightings after which a new track's person may have come, each with its probability."""
        counts, new = self._counts, 1.0
        counts.add(("sightings",), 1)
        self._newcomers.cache_clear()
        if arrived.follows:
            return
        for left, probability in origins:
            new -= probability
            route, step = (left.camera, arrived.camera), _bin(arrived.start_s - left.end_s)
            for key in ("returns",), ("from", left.camera), ("route", *route):
                counts.add(key, probability)
            for near in [step] * 4 if step == DURING else [max(step - 1, 1), step, step, min(step + 1, BINS - 1)]:
                counts.add(("gap", near), probability / 4)
                counts.add(("route", *route, near), probability / 4)
        for name, amount in ("tracks", 1), ("new", max(new, 0)):
            counts.add((name,), amount)
            counts.add((name, arrived.camera), amount)
        self._gaps.cache_clear()
        self._route.cache_clear()

    def _returning(self) -> float:
        return share(self._counts["returns",], self._counts["tracks",], RETURNING)

    def _share_of_newcomers(self) -> float:
        """Returns the share of all sightings that are somebody's first."""
        return (1 - self._returning()) * (self._counts["tracks",] + 1) / (self._counts["sightings",] + 1)

    def _site_gaps(self) -> tuple[list[float], list[float]]:
        """Returns each bin's share of the returns, and the chance of a return in it for somebody who is still away."""
        counts, whole = self._counts, sum(GAPS)
        shares = [share(counts["gap", step], counts["returns",], GAPS[step] / whole) for step in range(BINS)]
        returning = self._returning()
        away = (1 - returning * back for back in accumulate(shares, initial=0))
        return shares, [returning * part / rest for part, rest in zip(shares, away, strict=False)]

    def _route_odds(self, origin: str, camera: str, step: int) -> float:
        counts, route = self._counts, ("route", origin, camera)
        busy = (counts["tracks", camera] + 1) / (counts["tracks",] + 1)
        heading = share(counts[route], counts["from", origin], busy)
        entering = share(counts["new", camera], counts["new",], busy)
        anywhere = expected = self._gaps()[0][step]
        if (origin, camera) in self._overlapping:
            expected = (anywhere + (step == DURING)) / 2
        if walk := self._declared.get(frozenset((origin, camera))):
            steps = range(_bin(walk.min_s - CLOCK_SLACK_S), _bin(walk.max_s + CLOCK_SLACK_S) + 1)
            expected = (anywhere + (step in steps) / len(steps)) / 2
        return math.log(heading / entering * share(counts[*route, step], counts[route], expected) / anywhere)


def _bin(gap_s: float) -> int:
    if gap_s < -CLOCK_SLACK_S:
        return DURING
    return min(1 + int(2 * math.log2(1 + (gap_s + CLOCK_SLACK_S) / 2)), BINS - 1)
