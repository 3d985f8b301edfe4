"""The offline pass: all of a recording's sightings at once, under the online linker's cues."""

import heapq
from collections.abc import Iterable

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.assembly import Assembler, add_clip
from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.evidence import Candidate, Judge
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.transit import Transits
from reid_pipeline.types import Observation

ROUNDS = 2  # the first teaches the second the transit times
GLIMPSE_WEIGHT = 1.5  # somebody seen less than this is more often a piece of another person than a visitor
GLIMPSE_ODDS = 1.0


def link_all(site: SiteConfig, observations: Iterable[Observation]) -> list[Sighting]:
    """The sightings, each with an `identity` that is only a label: equal for one person."""
    sightings = _assemble(site, observations)
    transits = Transits(site, {})
    for _ in range(ROUNDS):
        for sighting in sightings:
            sighting.identity = sighting.serial
        chooser = Chooser(Gallery(sightings), Judge(site, transits))
        _agglomerate(chooser, glimpse_odds=0)
        _polish(chooser)
        _agglomerate(chooser, GLIMPSE_ODDS)
        transits = Transits(site, {})
        teacher = Chooser(chooser.gallery, Judge(site, transits))
        for sighting in sightings:
            teacher.learn_transit(sighting)
    return sightings


def _assemble(site: SiteConfig, observations: Iterable[Observation]) -> list[Sighting]:
    assembler = Assembler(site)
    sightings: dict[int, Sighting] = {}
    for observation in observations:
        growth = assembler.take(observation)
        sightings |= {sighting.serial: sighting for sighting in growth.sightings}
        for sighting, clip in growth.clips:
            add_clip(sighting, clip)
    return list(sightings.values())


def _agglomerate(chooser: Chooser, glimpse_odds: float) -> None:
    """Join the likeliest pair of people, again and again, while any is likelier than not."""
    gallery = chooser.gallery
    people = {identity: chooser.candidate(group) for identity, group in gallery.people.items()}
    versions = dict.fromkeys(people, 0)
    heap: list[tuple[float, int, int, int, int]] = []

    def offer(identity: int, others: Iterable[int]) -> None:
        for other in others:
            if evidence := chooser.weigh(people[identity], people[other]):
                glimpse = max(1 - min(_weight(people[identity]), _weight(people[other])) / GLIMPSE_WEIGHT, 0)
                if (odds := evidence.total + glimpse_odds * glimpse) > 0:
                    heapq.heappush(heap, (-odds, identity, other, versions[identity], versions[other]))

    neighbours: dict[int, set[int]] = {identity: set() for identity in people}
    for identity, person in people.items():
        fresh = chooser.suspects(person) - neighbours[identity] - {identity}
        offer(identity, fresh)
        for other in fresh:
            neighbours[identity].add(other)
            neighbours[other].add(identity)
    while heap:
        _, kept, gone, *seen = heapq.heappop(heap)
        if seen != [versions.get(kept), versions.get(gone)]:
            continue
        if len(people[kept].group.sightings) < len(people[gone].group.sightings):
            kept, gone = gone, kept
        gallery.merge(gone, into=kept)
        for other in neighbours.pop(gone):
            neighbours[other].discard(gone)
            if other != kept:
                neighbours[other].add(kept)
                neighbours[kept].add(other)
        del people[gone], versions[gone]
        people[kept] = chooser.candidate(gallery.people[kept])
        versions[kept] += 1
        offer(kept, neighbours[kept])


def _polish(chooser: Chooser) -> None:
    """Let each sighting, and each track up to it, move to whom it fits best now that everybody is known."""
    gallery = chooser.gallery
    spare = max(gallery.people, default=0)
    for sighting in gallery.sightings.values():
        whole = chooser.run_ending_in(sighting)
        for run in [whole, [sighting]] if len(whole) > 1 else [whole]:
            (choice,) = chooser.choose([run])
            if choice.identity != sighting.identity:
                spare += 1
                for member in run:
                    gallery.assign(member, choice.identity or spare)


def _weight(person: Candidate) -> float:
    return person.look.weight if person.look else 0.0
