"""Learning a site's routes and views from one sighting.

Neither goes by the id that the sighting was given, or a wrong guess would confirm itself: a steady queue of strangers
would become one person.
"""

import math

import numpy as np

from reid_pipeline.identity.calibration import clarity
from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.evidence import Judge
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting

AROUND = 64  # sightings, so that the work for one does not grow with the site
CAMERAS = 8  # of more, a sample stands for all, since each pair of cameras has records of its own
RECENT = 16  # sightings whose people are suspects however they look, for models that tell little
NEGLIGIBLE = 0.01  # a probability that is not worth a record


def learn(judge: Judge, chooser: Chooser, arrived: Sighting) -> None:
    """Teaches a judge, which may be the chooser's own or one that is to replace it."""
    judge.routes.count(arrived, [] if arrived.follows else _origins(chooser, arrived))
    gallery = chooser.gallery
    tracks = {other.track: other for other in _before(gallery, arrived, AROUND) if other.weight}
    others = [other for other in tracks.values() if other.camera != arrived.camera]
    if others and arrived.weight:
        similarities = gallery.units(others) @ gallery.units([arrived])[0]
        expected = gallery.calibration.same * clarity(others) * clarity([arrived])
        cameras, least = sorted({other.camera for other in others}), math.log(len(others) + 1)
        step = math.ceil(len(cameras) / CAMERAS)
        sampled = cameras[arrived.serial % step :: step]
        for other, similarity, mean in zip(others, similarities.tolist(), expected.tolist(), strict=True):
            if other.camera in sampled:
                judge.views.count(other, arrived, step)
            if gallery.calibration.odds(similarity, mean) > least:
                judge.views.count_alike(other, arrived)


def _before(gallery: Gallery, sighting: Sighting, count: int) -> list[Sighting]:
    return list(filter(None, map(gallery.sightings.get, range(sighting.serial - count, sighting.serial))))


def _origins(chooser: Chooser, arrived: Sighting) -> list[tuple[Sighting, float]]:
    """Returns where each suspect was last seen, and the probability that it is they. This is the E step of EM."""
    gallery = chooser.gallery
    track = [sighting for sighting in gallery.tracks[arrived.track] if sighting.identity == arrived.identity]
    chain, origins, odds = chooser.candidate(Group(track[:AROUND])), [], [0.0]
    recent = {other.identity for other in _before(gallery, arrived, RECENT) if other.identity}
    for identity in sorted(chooser.suspects(chain) | recent):
        if (earlier := gallery.people[identity].before(arrived)).sightings and (
            evidence := chooser.weigh(chain, chooser.candidate(earlier))
        ):
            origins.append(earlier.sightings[-1])
            odds.append(evidence.total)
    probabilities = np.exp(odds - np.logaddexp.reduce(odds))[1:].tolist()
    # On a large site all are unlikely until the routes are known, and those are learnt from the likeliest.
    least = min(NEGLIGIBLE, max(probabilities, default=0))
    return [(left, p) for left, p in zip(origins, probabilities, strict=True) if p >= least]
