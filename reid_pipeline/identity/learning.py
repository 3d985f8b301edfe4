"""Learning the routes from a sighting and those that began around the same time.

It goes by appearance and never by the ids that were given, or a wrong guess would confirm itself: a steady queue of
strangers would become one person.
"""

from reid_pipeline.identity.appearance import Appearance, appearance_odds
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting

# Samples, so that the work for one sighting does not grow with the site.
AROUND = 64  # sightings on either side
CAMERAS = 4

SURE_SIMILARITY = 0.37


def learn_overlaps(routes: Routes, gallery: Gallery, sighting: Sighting) -> None:
    """Count whether each other camera had a look-alike in view at the same moment."""
    middle_s = (sighting.start_s + sighting.end_s) / 2
    around = _between(gallery, sighting.serial - AROUND, sighting.serial + AROUND)
    elsewhere = [
        other for other in around if other.start_s <= middle_s <= other.end_s and other.camera != sighting.camera
    ]
    if elsewhere and (own := _track_appearance(gallery, sighting)):
        for camera in list(dict.fromkeys(other.camera for other in elsewhere))[:CAMERAS]:
            appearances = (_track_appearance(gallery, other) for other in elsewhere if other.camera == camera)
            routes.count_twin(
                sighting.camera, camera, any(appearance_odds(own, appearance) > 0 for appearance in appearances)
            )


def learn_transits(routes: Routes, gallery: Gallery, arrived: Sighting) -> None:
    """Count when each recent person had last been in each camera, and which of them look like the one who arrived.

    Those who have moved on count too. Without them a route that everybody walks in the same time would have no other
    time to compare with.
    """
    if arrived.follows is not None or not arrived.weight:
        return
    recent = _between(gallery, arrived.serial - AROUND, arrived.serial)
    lefts = {(other.identity, other.camera): other for other in recent if other.identity and other.weight}
    if seen := list(lefts.values()):
        similarities = gallery.means.centred(seen) @ gallery.means.centred([arrived])[0]
        for left, similarity in zip(seen, similarities.tolist(), strict=True):
            routes.count_transit(left, arrived, similarity > SURE_SIMILARITY)


def _between(gallery: Gallery, first_serial: int, stop_serial: int) -> list[Sighting]:
    return list(filter(None, map(gallery.sightings.get, range(first_serial, stop_serial))))


def _track_appearance(gallery: Gallery, sighting: Sighting) -> Appearance | None:
    return gallery.appearance(Group(gallery.chain_ending_in(sighting)))
