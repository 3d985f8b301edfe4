"""Learning the routes from a sighting and those that began around the same time."""

from reid_pipeline.identity.appearance import Look, appearance
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting

# Samples, so that the work for one sighting does not grow with the site.
AROUND = 64  # sightings on either side
CAMERAS = 4


def learn_overlaps(routes: Routes, gallery: Gallery, sighting: Sighting) -> None:
    """By look alone and not by identity, or a wrong guess about an overlap would confirm itself."""
    middle_s = (sighting.start_s + sighting.end_s) / 2
    around = _between(gallery, sighting.serial - AROUND, sighting.serial + AROUND)
    elsewhere = [
        other for other in around if other.start_s <= middle_s <= other.end_s and other.camera != sighting.camera
    ]
    if elsewhere and (own := _track_look(gallery, sighting)):
        for camera in list(dict.fromkeys(other.camera for other in elsewhere))[:CAMERAS]:
            looks = (_track_look(gallery, other) for other in elsewhere if other.camera == camera)
            routes.count_twin(sighting.camera, camera, any(appearance(own, look) > 0 for look in looks))


def learn_transits(routes: Routes, gallery: Gallery, arrived: Sighting) -> None:
    """Count where and when each recent person had last been seen, and which of them it was."""
    if arrived.follows is None and arrived.identity:
        for identity in {other.identity for other in _between(gallery, arrived.serial - AROUND, arrived.serial)}:
            if identity and (left := gallery.people[identity].neighbours(arrived)[0]):
                routes.count_transit(left, arrived, identity == arrived.identity)


def _between(gallery: Gallery, first_serial: int, stop_serial: int) -> list[Sighting]:
    return list(filter(None, map(gallery.sightings.get, range(first_serial, stop_serial))))


def _track_look(gallery: Gallery, sighting: Sighting) -> Look | None:
    return gallery.look(Group(gallery.run_ending_in(sighting)))
