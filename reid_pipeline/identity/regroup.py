"""Grouping sightings into people from scratch, which undoes mistakes that no single move can."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence

from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.evidence import Candidate
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import GLIMPSE_ODDS, HALF_WEIGHT

GLIMPSE_WEIGHT = 1.5  # somebody seen less than this is more often a piece of another person than a visitor
BLINK_S = 0.3
REWEIGH_GROWTH = 1.25
FEW = 16  # sightings
MOST_DISSOLVED = 24  # tracks


def regroup(chooser: Chooser, loose: Sequence[Sighting]) -> None:
    """Each loose sighting gets the id of one of the gallery's other people, or a negative label."""
    gallery = chooser.gallery
    # A stray box that joins somebody early would keep them from everybody with whom it shared a frame.
    strays = {sighting for sighting in loose if _is_stray(sighting, gallery.tracks[sighting.track])}
    for sighting in loose:
        gallery.assign(sighting, None if sighting in strays else -sighting.serial)
    _agglomerate(chooser, glimpse_odds=0)
    for label in sorted(label for label in gallery.people if label < 0):
        _dissolve(chooser, label)
    _polish(chooser, [sighting for sighting in loose if sighting not in strays])
    spare = min([0, *gallery.people])
    for sighting in sorted(strays, key=lambda sighting: sighting.serial):
        gallery.assign(sighting, spare - sighting.serial)
    _agglomerate(chooser, GLIMPSE_ODDS)


def _agglomerate(chooser: Chooser, glimpse_odds: float) -> None:
    """Join the likeliest pair, again and again, while any is likelier than not. Two people with ids stay two."""
    gallery = chooser.gallery
    people = {label: chooser.candidate(group) for label, group in gallery.people.items()}
    versions = dict.fromkeys(people, 0)
    heap: list[tuple[float, int, int, int, int]] = []

    def offer(label: int, others: Iterable[int]) -> None:
        for other in others:
            if min(label, other) < 0 and (evidence := chooser.weigh(people[label], people[other])):
                glimpse = max(_glimpse(people[label]), _glimpse(people[other]))
                if (odds := evidence.total + glimpse_odds * glimpse) > 0:
                    heapq.heappush(heap, (-odds, label, other, versions[label], versions[other]))

    neighbours: dict[int, set[int]] = {label: set() for label in people}
    for label, person in people.items():
        fresh = chooser.suspects(person) - neighbours[label] - {label}
        offer(label, fresh)
        for other in fresh:
            neighbours[label].add(other)
            neighbours[other].add(label)
    weighed_at = {label: len(person.group.sightings) for label, person in people.items()}
    while heap:
        _, first, second, *seen = heapq.heappop(heap)
        if first not in people or second not in people:
            continue
        if seen != [versions[first], versions[second]]:
            offer(first, [second])
            continue
        gone, kept = sorted((first, second), key=lambda label: (label > 0, len(people[label].group.sightings)))
        gallery.merge(gone, into=kept)
        del people[gone]
        people[kept] = chooser.candidate(gallery.people[kept])
        versions[kept] += 1
        inherited = neighbours.pop(gone) - {kept}
        neighbours[kept].discard(gone)
        for other in inherited:
            neighbours[other].discard(gone)
            neighbours[other].add(kept)
            neighbours[kept].add(other)
        # Weighing all its neighbours again at every merge would be quadratic for somebody who stays all day.
        if (size := len(people[kept].group.sightings)) >= REWEIGH_GROWTH * weighed_at[kept]:
            weighed_at[kept] = size
            offer(kept, neighbours[kept])
        else:
            offer(kept, (other for other in inherited if len(people[other].group.sightings) <= FEW))


def _polish(chooser: Chooser, loose: Sequence[Sighting]) -> None:
    """Let each sighting, and each track up to it, move to whom it fits best now that everybody is known."""
    spare, movable = min(chooser.gallery.people, default=0), set(loose)
    for sighting in loose:
        whole = [member for member in chooser.gallery.chain_ending_in(sighting) if member in movable]
        for chain in [whole, [sighting]] if len(whole) > 1 else [whole]:
            (choice,) = chooser.choose([chain])
            if choice.identity != sighting.identity:
                spare = min(spare, 0) - 1
                for member in chain:
                    chooser.gallery.assign(member, choice.identity or spare)


def _dissolve(chooser: Chooser, label: int) -> None:
    """Share a person's tracks out among the others, if that explains them better.

    A piece of one look-alike that is joined to a piece of another makes a third person, who can merge with neither.
    """
    gallery, tracks = chooser.gallery, defaultdict(list)
    for sighting in gallery.sightings_of(label):
        tracks[sighting.track].append(sighting)
    if not 1 < len(tracks) <= MOST_DISSOLVED:
        return
    gain = 0.0
    moved: list[Sighting] = []
    for chain in sorted(tracks.values(), key=lambda chain: -sum(sighting.weight for sighting in chain)):
        piece = chooser.candidate(Group(chain))
        homes = {home: evidence.total for home, evidence in chooser.matches(piece, but=label).items()}
        home = max(homes, key=homes.__getitem__, default=None)
        if home is None or homes[home] + GLIMPSE_ODDS * _glimpse(piece) <= 0:
            break
        staying = chooser.weigh(piece, chooser.candidate(Group(moved))) if moved else None
        gain += homes[home] - (staying.total if staying else 0)
        moved += chain
        for sighting in chain:
            gallery.assign(sighting, home)
    if label in gallery.people or gain <= 0:
        for sighting in moved:
            gallery.assign(sighting, label)


def _is_stray(sighting: Sighting, track: Sequence[Sighting]) -> bool:
    is_blink = not sighting.weight and sighting.end_s - sighting.start_s < BLINK_S
    return is_blink or sum(own.weight for own in track) < HALF_WEIGHT


def _glimpse(person: Candidate) -> float:
    """From 1 for somebody with no clip, to 0 for somebody well seen."""
    return max(1 - person.appearance.weight / GLIMPSE_WEIGHT, 0) if person.appearance else 1.0
