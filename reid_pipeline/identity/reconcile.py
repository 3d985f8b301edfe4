"""Giving regrouped people the ids that users already know."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from reid_pipeline.identity.chooser import Chooser, Run
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Event, Track

Before = Mapping[Sighting, int | None]
"""The announced identity of each regrouped sighting, in order of serial."""

MOMENT_S = 0.1  # what a sighting of one frame counts for


def announced(regrouped: Chooser, spans: Mapping[Track, Sequence[tuple[float, int]]]) -> Before:
    """Look each sighting up in the results, which say when each of a track's identities begins."""
    return {sighting: announced_as(sighting, spans) for sighting in regrouped.gallery.sightings.values()}


def announced_as(sighting: Sighting, spans: Mapping[Track, Sequence[tuple[float, int]]]) -> int | None:
    own = spans.get(sighting.track, ())
    index = bisect_right(own, sighting.start_s, key=lambda span: span[0])
    return own[index - 1][1] or None if index else None


def reconcile(
    regrouped: Chooser, before: Before, gallery: Gallery, new_identity: Callable[[], int], now_s: float
) -> list[Event]:
    """The events that turn the announced identities into the regrouped ones. `gallery` is changed to match."""
    ids, aliases = _keep_ids(regrouped, before)
    events = []
    for alias, identity in aliases.items():
        run = max(_runs({s: None for s, old in before.items() if old == alias}), key=len)
        events.append(Event("merged", now_s, identity, alias, **regrouped.explain(run).grounds()))
        gallery.merge(alias, into=identity)

    after_merges = {sighting: aliases.get(old or 0, old) for sighting, old in before.items()}
    moved = {
        sighting: old for sighting, old in after_merges.items() if old is None or old != ids.get(sighting.identity)
    }
    twins = {(s.track, s.start_s): s for old in set(moved.values()) for s in gallery.sightings_of(old)}
    for run in _runs(moved):
        first, is_new = run[0], run[0].identity not in ids
        if is_new:
            ids[first.identity] = new_identity()
        for twin in filter(None, (twins.get((sighting.track, sighting.start_s)) for sighting in run)):
            gallery.assign(twin, ids[first.identity])
        events.append(
            Event(
                kind="split" if moved[first] else "new" if is_new else "matched",
                time_s=now_s,
                identity=ids[first.identity],
                previous=moved[first],
                track=first.track,
                start_s=first.start_s,
                end_s=run[-1].until_s,
                **regrouped.explain(run).grounds(),
            )
        )
    return events


def _keep_ids(regrouped: Chooser, before: Before) -> tuple[dict[int | None, int], dict[int, int]]:
    """Labels -> ids, and aliases -> ids. Each id stays with the person who overlaps it most."""
    overlap_ms: Counter[tuple[int | None, int]] = Counter()
    labels_of = defaultdict(set)
    for sighting, identity in before.items():
        if identity is not None:
            overlap_ms[sighting.identity, identity] += round(1000 * (sighting.end_s - sighting.start_s + MOMENT_S))
            labels_of[identity].add(sighting.identity)

    fixed = {label for label in regrouped.gallery.people if label > 0}
    ids: dict[int | None, int] = {label: label for label in fixed}
    taken = set(fixed)
    for (label, identity), _ in overlap_ms.most_common():
        if label not in ids and identity not in taken:
            ids[label] = identity
            taken.add(identity)

    # An id that went whole to somebody with another id is merged, and the older of the two survives.
    merged: dict[int, int | None] = {}
    for identity, (label, *more) in sorted(labels_of.items()):
        if identity not in taken and not more:
            if identity < ids[label] and len(labels_of[ids[label]]) == 1 and label not in fixed:
                identity, ids[label] = ids[label], identity
            if identity > ids[label]:
                merged[identity] = label
    return ids, {alias: ids[label] for alias, label in merged.items()}


def _runs(sightings: Before) -> list[Run]:
    """Those that follow each other on a track, and share their old identity and their new one, go together."""
    runs: dict[int | None, Run] = {}  # by the serial of the last
    for sighting, old in sightings.items():
        run = runs.get(sighting.follows)
        joins = run is not None and (run[-1].identity, sightings[run[-1]]) == (sighting.identity, old)
        runs[sighting.serial] = [*runs.pop(sighting.follows), sighting] if joins else [sighting]
    return sorted(runs.values(), key=lambda run: run[0].serial)
