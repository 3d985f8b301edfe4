"""The offline pass: all of a recording's sightings at once, under the online linker's cues."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.assembly import Assembler, add_clip
from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.counts import Counts
from reid_pipeline.identity.evidence import Judge
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.learning import learn
from reid_pipeline.identity.regroup import regroup
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Observation

Pinned = Callable[[Sequence[Sighting]], Mapping[Sighting, int]]
"""Picks the sightings that must keep their ids, and gives those."""


def link_all(site: SiteConfig, observations: Iterable[Observation], pinned: Pinned = lambda _: {}) -> Chooser:
    """A gallery of its own, in which a negative `identity` is only a label: equal for one person."""
    sightings = _assemble(site, observations)
    guessed = _first_guess(sightings, Judge(site, Counts({})))
    regroup(guessed, sightings)
    # What was learnt on the way began with guesses, so learn it all again with hindsight.
    guessed.gallery.recalibrate()
    guessed.gallery.drop_index()
    chooser = Chooser(guessed.gallery, Judge(site, Counts({})))
    for sighting in sightings:
        learn(chooser.judge, guessed, sighting)
    fixed = pinned(sightings)
    for sighting, identity in fixed.items():
        chooser.gallery.assign(sighting, identity)
    regroup(chooser, [sighting for sighting in sightings if sighting not in fixed])
    return chooser


def _first_guess(sightings: list[Sighting], judge: Judge) -> Chooser:
    """Labels them one by one, since the calibration counts people.

    Taken over sightings, the mean of a camera that sees the same two people all day would cancel those two out.
    """
    gallery = Gallery()
    chooser = Chooser(gallery, judge)
    for sighting in sightings:
        sighting.is_settled = True
        gallery.touch(sighting)
        if sighting.weight and gallery.is_outgrown(sighting.camera):
            gallery.recalibrate()
        gallery.index(sighting)
        (choice,) = chooser.choose([[sighting]])
        gallery.assign(sighting, choice.identity or -sighting.serial)
        learn(judge, chooser, sighting)
    gallery.recalibrate()
    gallery.drop_index()
    return chooser


def _assemble(site: SiteConfig, observations: Iterable[Observation]) -> list[Sighting]:
    assembler = Assembler(site)
    sightings: dict[int, Sighting] = {}
    for observation in observations:
        growth = assembler.take(observation)
        sightings |= {sighting.serial: sighting for sighting in growth.sightings}
        for sighting, clip in growth.clips:
            add_clip(sighting, clip)
    return list(sightings.values())
