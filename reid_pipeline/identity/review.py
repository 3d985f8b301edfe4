"""The online linker's look back: the offline pass over the newest sightings only, so its cost stays flat."""

from collections.abc import Callable
from copy import copy
from itertools import islice

from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.regroup import regroup
from reid_pipeline.identity.sighting import Sighting

REVIEWED = 120  # sightings
CONTEXT = 8  # of each person's sightings just before those, for the cues of place and time


def review(online: Chooser, is_pinned: Callable[[Sighting], bool]) -> tuple[Chooser, dict[Sighting, int | None]]:
    """Regroup copies of the newest sightings. Returns their own gallery, and each copy's identity before."""
    newest = [s for s in islice(reversed(online.gallery.sightings.values()), REVIEWED) if s.identity][::-1]
    earlier: set[Sighting] = set()
    for identity in {sighting.identity or 0 for sighting in newest}:
        person = online.gallery.people[identity]
        before = [
            sighting for sighting in person.sightings[-REVIEWED - CONTEXT :] if sighting.serial < newest[0].serial
        ]
        earlier.update(before[-CONTEXT:], (s for s in person.prototypes() if s.serial < newest[0].serial))
    copies = [copy(sighting) for sighting in sorted(earlier, key=lambda sighting: sighting.serial) + newest]
    for sighting in copies:
        sighting.is_settled = False
    before_review = {sighting: sighting.identity for sighting in copies[len(earlier) :] if not is_pinned(sighting)}
    chooser = Chooser(Gallery(copies, online.gallery.calibration), online.judge)
    regroup(chooser, list(before_review))
    return chooser, before_review
