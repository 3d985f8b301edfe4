"""The model's total for a grouping, by which a regrouping is accepted or turned down."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from reid_pipeline.identity.chooser import IMPOSSIBLE, Chooser
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting

LATEST = 48  # of a person's earlier sightings, so that the work does not grow with their stay

Before = Mapping[Sighting, int | None]
"""The identity that each regrouped sighting had, in order of serial."""


def keep_the_better(regrouped: Chooser, before: Before) -> None:
    """Takes a regrouping back wherever it does not raise the total. Positive labels are ids that were held fixed."""
    gallery = regrouped.gallery
    fixed = {label: [s for s in own.sightings if s not in before] for label, own in gallery.people.items() if label > 0}
    spare = min([0, *gallery.people])
    for part in _parts(before, fixed):
        old, new = _grouped(part, before.get), _grouped(part, lambda sighting: sighting.identity)
        if len(old) == len(new) == 1 and not (old.keys() ^ new.keys()) & fixed.keys():
            continue
        was, now = (sum(_odds(regrouped, fixed.get(label, []), side[label]) for label in side) for side in (old, new))
        if was >= now:
            for label, sightings in old.items():
                spare -= 1
                for sighting in sightings:
                    gallery.assign(sighting, label if label in fixed else spare)


def _odds(chooser: Chooser, known: list[Sighting], added: list[Sighting]) -> float:
    """Returns the log odds that all are one person, by the chain rule: each is weighed against those before it."""
    person, odds = known + added, 0.0
    for index in range(len(known) or 1, len(person)):
        sides = Group([person[index]]), Group(person[max(index - LATEST, 0) : index])
        evidence = chooser.weigh(*map(chooser.candidate, sides))
        odds += evidence.total if evidence else IMPOSSIBLE
    return odds


def _grouped(sightings: Iterable[Sighting], label: Callable[[Sighting], int | None]) -> dict[int, list[Sighting]]:
    groups = defaultdict(list)
    for sighting in sightings:
        groups[label(sighting) or -sighting.serial].append(sighting)
    return groups


def _parts(before: Before, fixed: Mapping[int, object]) -> Iterable[list[Sighting]]:
    """Sorts the sightings into sets that share no person, old or new, and so can be judged apart."""
    if not before:
        return []
    nodes: dict[object, int] = {}
    ends = [(s.identity, old if old in fixed else ("old", old or s)) for s, old in before.items()]
    new, old = np.array([[nodes.setdefault(end, len(nodes)) for end in pair] for pair in ends]).T
    links = coo_array((np.ones(len(new)), (new, old)), shape=(len(nodes), len(nodes)))
    part_of = dict(zip(before, (1 + connected_components(links, directed=False)[1][new]).tolist(), strict=True))
    return _grouped(before, part_of.get).values()
