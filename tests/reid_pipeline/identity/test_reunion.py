import pytest

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.reunion import reunite
from tests.reid_pipeline.identity.script import Walk, identities, observations


def halves(companion):
    """Returns two labels for walks that look alike, of which the first also holds the second's companion."""
    first = [Walk("hall", start, "AAAA") for start in (0, 20, 40)] + [Walk("hall", 60, companion * 4, left=300)]
    second = [Walk("hall", start, "AAAA") for start in (60, 80, 100)]
    others = [Walk("hall", 200 + 20 * n, look * 4) for n, look in enumerate("CDEF")]
    chooser = link_all(SiteConfig(), observations(*first, *second, *others))
    for sighting in chooser.gallery.sightings.values():
        if sighting.track.number <= len(first + second):
            chooser.gallery.assign(sighting, -100 - (sighting.track.number > len(first)))
    return chooser, first + second


@pytest.mark.parametrize(("companion", "expected"), [("B", [0, 0, 0, 3, 0, 0, 0]), ("A", [0, 0, 0, 0, 4, 4, 4])])
def test_a_stranger_does_not_keep_two_halves_apart_but_a_twin_does(companion, expected):
    chooser, walks = halves(companion)
    reunite(chooser, set(chooser.gallery.sightings.values()))
    labels = identities(chooser.gallery, walks)
    assert [labels.index(label) for label in labels] == expected


def test_a_sighting_that_is_held_fixed_stays_in_the_way():
    chooser, walks = halves("B")
    before = identities(chooser.gallery, walks)
    assert not reunite(chooser, {s for s in chooser.gallery.sightings.values() if s.track.number != 4})
    assert identities(chooser.gallery, walks) == before
