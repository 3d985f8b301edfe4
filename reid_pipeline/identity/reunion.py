"""Joining two halves of one person, whom a few sightings of somebody else keep apart.

Two boxes in one frame are two people, so one wrong sighting forbids a merge for good, and no single move undoes that.
"""

from collections.abc import Set

from reid_pipeline.identity.appearance import appearance_odds
from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.geometry import share_a_frame, together_s
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import LOYALTY, SURE_ODDS

HOPELESS = 3 * SURE_ODDS  # a loss that likeness does not make up for, so the work stops there


def reunite(chooser: Chooser, movable: Set[Sighting]) -> bool:
    """Gives each sighting in the way a label of its own, and merges the halves. Tells whether there were any."""
    gallery, is_changed = chooser.gallery, False
    for label in [label for label, person in gallery.people.items() if label < 0 and len(person.sightings) > 1]:
        appearance = gallery.appearance(gallery.people[label]) if label in gallery.people else None
        for other in gallery.alike(appearance) if appearance else ():
            evicted = _in_the_way(chooser, gallery.people[label], gallery.people[other]) if other != label else []
            if evicted and movable >= set(evicted):
                for sighting in evicted:
                    gallery.assign(sighting, min(gallery.people) - 1)
                gallery.merge(label, into=other)
                is_changed = True
                break
    return is_changed


def _in_the_way(chooser: Chooser, a: Group, b: Group) -> list[Sighting]:
    """Returns the sightings without which the two are one person, or none if these lose more than the rest gain."""
    gallery = chooser.gallery
    if appearance_odds(gallery.appearance(a), gallery.appearance(b), gallery.calibration) < SURE_ODDS:
        return []
    lost: dict[Sighting, float] = {}
    for one, other in ((own, near) for own in a.sightings for near in b.around(own, 0)):
        if share_a_frame(one, other) and one not in lost and other not in lost:
            losses = {one: _loss(chooser, one, a, b), other: _loss(chooser, other, b, a)}
            cheaper = min(losses, key=losses.__getitem__)
            # However well both fit, a moment together may be a box that slid or was doubled.
            lost[cheaper] = min(losses[cheaper], SURE_ODDS * (1 + together_s(one, other)))
            if sum(lost.values()) > HOPELESS:
                return []
    rests = [group.without(sighting for sighting in lost if sighting in group.sightings) for group in (a, b)]
    if not lost or not all(rest.sightings for rest in rests):
        return []
    evidence = chooser.weigh(*map(chooser.candidate, rests))
    return list(lost) if evidence and evidence.total > sum(lost.values()) + LOYALTY else []


def _loss(chooser: Chooser, sighting: Sighting, own: Group, joining: Group) -> float:
    """Returns the log odds by which a sighting fits its own person better than any third one, or somebody new."""
    alone = chooser.candidate(Group([sighting]))

    def odds(group: Group) -> float:
        evidence = chooser.weigh(alone, chooser.candidate(group)) if group.sightings else None
        return evidence.total if evidence else 0.0

    suspects = (chooser.gallery.people[label] for label in chooser.suspects(alone))
    elsewhere = max([0.0, *(odds(group) for group in suspects if group not in (own, joining))])
    return max(odds(own.without([sighting])) - elsewhere, 0)
