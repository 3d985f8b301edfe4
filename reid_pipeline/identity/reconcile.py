"""Giving regrouped people the ids that users already know."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from reid_pipeline.identity.chooser import Chain, Chooser
from reid_pipeline.identity.total import Before, keep_the_better
from reid_pipeline.types import Event

MOMENT_S = 0.1  # what a sighting of one frame counts for


def reconcile(regrouped: Chooser, before: Before, new_identity: Callable[[], int], now_s: float) -> Iterator[Event]:
    """Proposes the events that turn the announced identities into the regrouped ones, where those are likelier."""
    keep_the_better(regrouped, before)
    ids, aliases = _keep_ids(regrouped, before)
    for alias, identity in aliases.items():
        chain = max(_chains({s: None for s, old in before.items() if old == alias}), key=len)
        yield Event("merged", now_s, identity, alias, **regrouped.explain(chain).grounds())

    after_merges = {sighting: aliases.get(old or 0, old) for sighting, old in before.items()}
    moved = {
        sighting: old for sighting, old in after_merges.items() if old is None or old != ids.get(sighting.identity)
    }
    for chain in _chains(moved):
        first, is_new = chain[0], chain[0].identity not in ids
        if is_new:
            ids[first.identity] = new_identity()
        yield Event(
            kind="split" if moved[first] else "new" if is_new else "matched",
            time_s=now_s,
            identity=ids[first.identity],
            previous=moved[first],
            track=first.track,
            start_s=first.start_s,
            end_s=chain[-1].until_s,
            **regrouped.explain(chain).grounds(),
        )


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


def _chains(sightings: Before) -> list[Chain]:
    """Those that follow each other on a track, and share their old identity and their new one, go together."""
    chains: dict[int | None, Chain] = {}  # by the serial of the last
    for sighting, old in sightings.items():
        chain = chains.get(sighting.follows)
        joins = chain is not None and (chain[-1].identity, sightings[chain[-1]]) == (sighting.identity, old)
        chains[sighting.serial] = [*chains.pop(sighting.follows), sighting] if joins else [sighting]
    return sorted(chains.values(), key=lambda chain: chain[0].serial)
