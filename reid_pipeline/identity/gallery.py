"""Everybody who can still be matched, and what has changed about them since the last commit."""

from collections.abc import Iterable

import numpy as np

from reid_pipeline.identity.appearance import Appearance, CameraMeans
from reid_pipeline.identity.assembly import add_clip
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.index import PrototypeIndex
from reid_pipeline.identity.nearby import Nearby
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Clip, Interval, Track

CHAIN_S = 30.0
SMALL = 400  # sightings; up to here all are compared, so the result depends on no index
NEAREST = 32  # prototypes
LEAST_SIMILARITY = 0.11  # below it only being close by can make a match
ALIKE = 6  # people


class Gallery:
    """All changes to a sighting's identity or clips go through here, which keeps the means and the index true."""

    def __init__(self, sightings: Iterable[Sighting] = (), means: CameraMeans | None = None) -> None:
        """With another gallery's `means`, it reads those and keeps none of its own."""
        self.sightings: dict[int, Sighting] = {}  # by serial, oldest first
        self.tracks: dict[Track, list[Sighting]] = {}  # oldest first
        self.people: dict[int, Group] = {}  # by identity
        self.means, self._keeps_means = means or CameraMeans(), means is None
        self.nearby = Nearby()  # of the sightings that are not settled
        self._centred: tuple[int, list[Sighting], np.ndarray] | None = None  # with the version of the means
        self._index: PrototypeIndex | None = None
        for sighting in sightings:
            self._keep(sighting)
            self._enter(sighting)
            if not sighting.is_settled:
                self.nearby.add(sighting)
        self.changed: set[int] = set()

    def touch(self, sighting: Sighting) -> None:
        """Note a sighting that is new or has grown."""
        self._keep(sighting)
        self.nearby.add(sighting)
        self.changed.add(sighting.serial)

    def settle(self, sighting: Sighting) -> None:
        sighting.is_settled = True
        self.nearby.remove(sighting)
        self.changed.add(sighting.serial)

    def add_clip(self, sighting: Sighting, clip: Clip) -> None:
        self._count(sighting, -1)
        add_clip(sighting, clip)
        self._count(sighting, 1)
        self.index(sighting)

    def index(self, sighting: Sighting) -> None:
        """Let searches find a sighting by the embedding that it has now."""
        self._centred = None
        if self._index and self._index.is_stale:  # or it would grow for ever in a gallery that has become small
            self._index = None
        if self._index and sighting.weight:
            self._index.add(np.array([sighting.serial]), self.means.centred([sighting]))

    def assign(self, sighting: Sighting, identity: int | None) -> None:
        self._leave(sighting)
        sighting.identity = identity
        self._enter(sighting)
        self.changed.add(sighting.serial)

    def merge(self, identity: int, into: int) -> None:
        for sighting in self.sightings_of(identity):
            self.assign(sighting, into)

    def forget(self, sighting: Sighting) -> None:
        self.settle(sighting)
        self.assign(sighting, None)
        del self.sightings[sighting.serial]
        self.tracks[sighting.track].remove(sighting)
        if not self.tracks[sighting.track]:
            del self.tracks[sighting.track]

    def drop_index(self) -> None:
        """It keeps the vectors of sightings that are gone. The next search builds another."""
        self._index = self._centred = None

    def sightings_of(self, identity: int) -> list[Sighting]:
        return list(self.people.get(identity, Group()).sightings)

    def within(self, intervals: Iterable[Interval]) -> list[Sighting]:
        """Returns the sightings that start in these intervals."""
        return [s for interval in intervals for s in self.tracks.get(interval.track, ()) if interval.holds(s.start_s)]

    def chain_ending_in(self, sighting: Sighting) -> list[Sighting]:
        """The sighting, after those just before it on its track that share its identity."""
        chain = [sighting]
        while (before := self.sightings.get(chain[0].follows or 0)) and before.identity == sighting.identity:
            if sighting.identity is not None and sighting.end_s - before.end_s > CHAIN_S:
                break
            chain.insert(0, before)
        return chain

    def appearance(self, group: Group) -> Appearance | None:
        return group.appearance(self.means)

    def alike(self, appearance: Appearance) -> list[int]:
        """The identities of the nearest prototypes, nearest first."""
        if len(self.sightings) <= SMALL:
            nearest, vectors = self._everybody()
        else:  # the index was centred on the means as they were, so rank again
            nearest = self.nearest(appearance)
            vectors = self.means.centred(nearest) if nearest else np.empty((0, len(appearance.vector)))
        similarity = vectors @ appearance.vector
        order = np.argsort(-similarity, kind="stable")[: np.count_nonzero(similarity > LEAST_SIMILARITY)]
        return list(filter(None, dict.fromkeys(nearest[row].identity for row in order.tolist())))[:ALIKE]

    def nearest(self, appearance: Appearance) -> list[Sighting]:
        """Sightings with an identity, from the index, in order of serial."""
        if self._index is None or self._index.is_stale:
            seen, vectors = self._everybody()
            self._index, self._centred = PrototypeIndex(np.array([s.serial for s in seen]), vectors), None
        for count in NEAREST, 16 * NEAREST:  # somebody who stays long fills a short list with their own sightings
            found = (self.sightings.get(serial) for serial in sorted(set(self._index.search(appearance.vector, count))))
            nearest = [sighting for sighting in found if sighting and sighting.identity]
            if len({sighting.identity for sighting in nearest}) > 1:
                break
        return nearest

    def _everybody(self) -> tuple[list[Sighting], np.ndarray]:
        """The sightings that have clips, and their centred embeddings."""
        if self._centred is None or self._centred[0] != self.means.version:
            seen = [sighting for sighting in self.sightings.values() if sighting.weight]
            self._centred = self.means.version, seen, self.means.centred(seen)
        return self._centred[1:]

    def _keep(self, sighting: Sighting) -> None:
        if sighting.serial not in self.sightings:
            self.sightings[sighting.serial] = sighting
            self.tracks.setdefault(sighting.track, []).append(sighting)

    def _count(self, sighting: Sighting, sign: int) -> None:
        if self._keeps_means:
            self.means.count(sighting, sign)

    def _enter(self, sighting: Sighting) -> None:
        if sighting.identity is not None:
            self.people.setdefault(sighting.identity, Group()).add(sighting)
            self._count(sighting, 1)

    def _leave(self, sighting: Sighting) -> None:
        if sighting.identity is not None:
            self._count(sighting, -1)
            self.people[sighting.identity].remove(sighting)
            if not self.people[sighting.identity].sightings:
                del self.people[sighting.identity]
