"""Learning the routes from a sighting and those that began around the same time."""

from reid_pipeline.identity.appearance import Look, appearance
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting

AROUND = 64  # sightings on either side: a sample whose size does not grow with the site


def learn_routes(routes: Routes, gallery: Gallery, sighting: Sighting, handovers: bool = True) -> None:
    """`handovers` is false while the identities mean nothing yet."""
    serials = range(sighting.serial - AROUND, sighting.serial + AROUND)
    around = [other for serial in serials if (other := gallery.sightings.get(serial))]

    # By look alone and not by identity, or a wrong guess about an overlap would confirm itself.
    middle_s = (sighting.start_s + sighting.end_s) / 2
    elsewhere = [s for s in around if s.camera != sighting.camera and s.start_s <= middle_s <= s.end_s]
    if elsewhere and (own := _track_look(gallery, sighting)):
        alike = {other.camera for other in elsewhere if appearance(own, _track_look(gallery, other)) > 0}
        for camera in {other.camera for other in elsewhere}:
            routes.count_twin(sighting.camera, camera, camera in alike)

    if handovers and sighting.follows is None and sighting.identity:
        for identity in {other.identity for other in around if other.identity and other.serial < sighting.serial}:
            if left := gallery.people[identity].neighbours(sighting)[0]:
                routes.count_transit(left, sighting, identity == sighting.identity)


def _track_look(gallery: Gallery, sighting: Sighting) -> Look | None:
    return gallery.look(Group(gallery.run_ending_in(sighting)))
