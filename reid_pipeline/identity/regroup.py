"""Grouping sightings into people from scratch, which undoes mistakes that no single move can."""

import heapq
from collections.abc import Iterable, Sequence

from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.geometry import STRIDE_S
from reid_pipeline.identity.reunion import reunite
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import HALF_WEIGHT

REWEIGH_GROWTH = 1.25
FEW = 16  # sightings


def regroup(chooser: Chooser, loose: Sequence[Sighting]) -> None:
    """Each loose sighting gets the id of one of the gallery's other people, or a negative label."""
    gallery = chooser.gallery
    # A stray box that joins somebody early would keep them from everybody with whom it shared a frame.
    strays = {sighting for sighting in loose if _is_stray(sighting, gallery.tracks[sighting.track])}
    for sighting in loose:
        gallery.assign(sighting, None if sighting in strays else -sighting.serial)
    _agglomerate(chooser)
    _polish(chooser, [sighting for sighting in loose if sighting not in strays])
    spare = min([0, *gallery.people])
    for sighting in sorted(strays, key=lambda sighting: sighting.serial):
        gallery.assign(sighting, spare - sighting.serial)
    _agglomerate(chooser)
    if reunite(chooser, set(loose)):
        _agglomerate(chooser)


def _agglomerate(chooser: Chooser) -> None:
    """Join the likeliest pair, again and again, while any is likelier than not. Two people with ids stay two."""
    gallery = chooser.gallery
    people = {label: chooser.candidate(group) for label, group in gallery.people.items()}
    versions = dict.fromkeys(people, 0)
    heap: list[tuple[float, int, int, int, int]] = []

    def offer(label: int, others: Iterable[int]) -> None:
        for other in others:
            evidence = chooser.weigh(people[label], people[other]) if min(label, other) < 0 else None
            if evidence and evidence.total > 0:
                heapq.heappush(heap, (-evidence.total, label, other, versions[label], versions[other]))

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


def _is_stray(sighting: Sighting, track: Sequence[Sighting]) -> bool:
    is_blink = not sighting.weight and sighting.end_s - sighting.start_s < STRIDE_S
    return is_blink or sum(own.weight for own in track) < HALF_WEIGHT
