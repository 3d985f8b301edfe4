"""Giving the offline pass's people the ids that users already know."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Event, Track

Spans = Mapping[Track, Sequence[tuple[float, int]]]
"""For each track, when each of its identities begins."""

MOMENT_S = 0.1  # what a sighting of one frame counts for


def reconcile(sightings: Sequence[Sighting], spans: Spans, linker: Linker) -> list[Event]:
    """The events that turn `spans` into the sightings' labels. The linker's gallery is changed to match.

    Each id stays with the person who overlaps it most.
    """
    now_s = max((sighting.end_s for sighting in sightings), default=0.0)
    before = {sighting: _identity_at(spans.get(sighting.track, ()), sighting.start_s) for sighting in sightings}
    ids = _keep_ids(before)
    labels_of: dict[int | None, set[int | None]] = defaultdict(set)
    for sighting, identity in before.items():
        labels_of[identity].add(sighting.identity)

    events, aliases, kept = [], {}, set(ids.values())
    for identity, (label, *more) in labels_of.items():
        if identity is not None and identity not in kept and not more:
            aliases[identity] = ids[label]
            linker.gallery.merge(identity, into=ids[label])
            events.append(Event("merged", now_s, ids[label], identity))

    in_gallery = {(sighting.track, sighting.start_s): sighting for sighting in linker.gallery.sightings.values()}
    for sighting, previous in before.items():
        is_new = sighting.identity not in ids
        if is_new:
            ids[sighting.identity] = linker.new_identity()
        identity = ids[sighting.identity]
        if previous is None or aliases.get(previous, previous) != identity:
            if twin := in_gallery.get((sighting.track, sighting.start_s)):
                linker.gallery.assign(twin, identity)
            place = sighting.track, sighting.start_s, sighting.until_s
            events.append(
                Event("split" if previous else "new" if is_new else "matched", now_s, identity, previous, *place)
            )
    return events


def _identity_at(spans: Sequence[tuple[float, int]], time_s: float) -> int | None:
    index = bisect_right(spans, time_s, key=lambda span: span[0])
    return spans[index - 1][1] if index else None


def _keep_ids(before: Mapping[Sighting, int | None]) -> dict[int | None, int]:
    """Labels -> ids, largest overlap first."""
    overlap_s: Counter[tuple[int | None, int]] = Counter()
    for sighting, identity in before.items():
        if identity is not None:
            overlap_s[sighting.identity, identity] += round(1000 * (sighting.end_s - sighting.start_s + MOMENT_S))
    ids: dict[int | None, int] = {}
    taken = set()
    for (label, identity), _ in overlap_s.most_common():
        if label not in ids and identity not in taken:
            ids[label] = identity
            taken.add(identity)
    return ids
