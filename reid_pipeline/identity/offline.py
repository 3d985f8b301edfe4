"""The offline pass: all of a recording's sightings at once, under the online linker's cues."""

from collections.abc import Iterable

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.assembly import Assembler, add_clip
from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.evidence import Judge
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.learning import learn_overlaps, learn_transits
from reid_pipeline.identity.regroup import agglomerate, regroup
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Observation


def link_all(site: SiteConfig, observations: Iterable[Observation]) -> Chooser:
    """A gallery of its own, in which an `identity` is only a label: equal for one person."""
    sightings = _assemble(site, observations)
    for sighting in sightings:
        sighting.identity = -sighting.serial
    gallery = Gallery(sightings)
    routes = Routes(site, {})
    chooser = Chooser(gallery, Judge(site, routes))
    for sighting in sightings:
        learn_overlaps(routes, gallery, sighting)
    agglomerate(chooser)  # a first guess at the people, to learn the transit times from
    for sighting in sightings:
        learn_transits(routes, gallery, sighting)
    regroup(chooser, sightings)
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
