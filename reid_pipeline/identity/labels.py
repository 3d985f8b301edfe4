"""Which of the linker's ids are safe to train on. What is in doubt is left out, never guessed."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

from reid_pipeline.identity.appearance import appearance_odds
from reid_pipeline.identity.chooser import Chain, Chooser
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting

SURE = 0.8  # four times as likely as all other people and somebody new together
LEAST_WEIGHT = 1.0  # clips' qualities; a glimpse is more often a piece of somebody else than a person


@dataclass(frozen=True)
class Labels:
    people: dict[int, list[Chain]]  # by identity, with one chain for each track
    doubtful_tracks: int
    doubtful_people: int


def choose_labels(chooser: Chooser, sightings: Iterable[Sighting], corrected: Container[Sighting]) -> Labels:
    """Of these sightings of the chooser's gallery, in order of serial. Users' corrections are beyond doubt."""
    tracks: dict[int, dict[object, Chain]] = defaultdict(lambda: defaultdict(list))
    for sighting in sightings:
        assert sighting.identity is not None
        tracks[sighting.identity][sighting.track].append(sighting)

    def is_corrected(chains: Iterable[Chain]) -> bool:
        return any(sighting in corrected for chain in chains for sighting in chain)

    people, doubtful_tracks = {}, 0
    for identity, own in tracks.items():
        if chains := [chain for chain in own.values() if _weight([chain])]:
            sure = [chain for chain in chains if is_corrected([chain]) or _is_sure(chooser, chain)]
            people[identity] = sure or [max(chains, key=lambda chain: _weight([chain]))]  # a track alone is one person
            doubtful_tracks += len(chains) - len(people[identity])

    # Training pushes any two ids apart, so of two that may be one person only the better seen stays.
    kept: dict[int, list[Chain]] = {}
    for identity in sorted(people, key=lambda identity: -_weight(people[identity])):
        doubles = (other for other in _look_alikes(chooser, identity) if other in kept)
        is_told_apart = all(is_corrected(people[identity]) and is_corrected(kept[other]) for other in doubles)
        if is_told_apart and _weight(people[identity]) >= LEAST_WEIGHT:
            kept[identity] = people[identity]
    return Labels(dict(sorted(kept.items())), doubtful_tracks, len(people) - len(kept))


def _weight(chains: Iterable[Chain]) -> float:
    return sum(sighting.weight for chain in chains for sighting in chain)


def _is_sure(chooser: Chooser, chain: Chain) -> bool:
    """In hindsight: an event's confidence dates from a track's first clip."""
    choice = chooser.explain(chain)
    return choice.identity is not None and choice.confidence >= SURE


def _look_alikes(chooser: Chooser, identity: int) -> list[int]:
    """But for those who were in one frame with them, who are other people however they look."""
    gallery = chooser.gallery
    own = gallery.people[identity]
    appearance = gallery.appearance(own)
    return [
        other
        for other in (gallery.alike(appearance) if appearance else ())
        if other != identity
        and appearance_odds(appearance, gallery.appearance(gallery.people[other]), gallery.calibration) > 0
        and not _shared_a_frame(own, gallery.people[other])
    ]


def _shared_a_frame(a: Group, b: Group) -> bool:
    return any(
        other.camera == own.camera and other.track != own.track for own in a.sightings for other in b.around(own, 0)
    )
