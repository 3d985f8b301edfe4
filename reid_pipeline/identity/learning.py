"""Learning the routes from a sighting and those that began around the same time.

It goes by appearance and never by the ids that were given, or a wrong guess would confirm itself: a steady queue of
strangers would become one person.
"""

from reid_pipeline.identity.calibration import clarity
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.likeness import similarity_odds
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting

AROUND = 64  # sightings, so that the work for one does not grow with the site
SURE = 2.0  # log odds of appearance, from which two sightings count as alike


def learn_routes(routes: Routes, gallery: Gallery, arrived: Sighting) -> None:
    """Counts when each recent person had last been in each camera, and which of them look like the one who arrived.

    Those who have moved on count too. Without them a route that everybody walks in the same time would have no other
    time to compare with.
    """
    before = map(gallery.sightings.get, range(arrived.serial - AROUND, arrived.serial))
    recent = [other for other in before if other and other.identity and other.weight]
    if not (recent and arrived.weight):
        return
    expected = gallery.calibration.same * clarity(recent) * clarity([arrived])
    similarities = gallery.units(recent) @ gallery.units([arrived])[0]
    is_alike = {
        other: similarity_odds(similarity, mean, gallery.calibration.spread) > SURE
        for other, similarity, mean in zip(recent, similarities.tolist(), expected.tolist(), strict=True)
    }
    for other in recent:
        if other.camera != arrived.camera:
            routes.count_pair(other, arrived, is_alike[other])
    for left in {(other.identity, other.camera): other for other in recent}.values():
        routes.count_transit(left, arrived, is_alike[left])
