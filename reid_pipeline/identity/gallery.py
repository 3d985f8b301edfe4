"""Everybody who can still be matched, and what has changed about them since the last commit."""

import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from reid_pipeline.identity.appearance import Appearance, appearance_of
from reid_pipeline.identity.assembly import add_clip
from reid_pipeline.identity.calibration import Calibration, calibrate
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.index import PrototypeIndex
from reid_pipeline.identity.nearby import Nearby
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Clip, Interval, Track

CHAIN_S = 30.0
SMALL = 400  # sightings; up to here all are compared, so the result depends on no index
NEAREST = 32  # prototypes
ALIKE = 6  # people
NEW_SHARE, MOST_NEW = 0.15, 64  # of a camera's sightings; with so many new ones, the calibration is made again
FEW_CAMERAS, NEW_PER_CAMERA = 8, 4  # each further camera makes it wait for so many more of the site's sightings


class Gallery:
    """All changes to a sighting's identity or clips go through here, which keeps the caches and the index true."""

    def __init__(self, sightings: Iterable[Sighting] = (), calibration: Calibration | None = None) -> None:
        self.sightings: dict[int, Sighting] = {}  # by serial, oldest first
        self.tracks: dict[Track, list[Sighting]] = {}  # oldest first
        self.people: dict[int, Group] = {}  # by identity
        self._cameras: dict[str, dict[int, Sighting]] = defaultdict(dict)  # by serial, oldest first
        self.nearby = Nearby()  # of the sightings that are not settled
        self._all: tuple[list[Sighting], np.ndarray] | None = None
        self._index: PrototypeIndex | None = None
        for sighting in sightings:
            self._keep(sighting)
            self._enter(sighting)
            if not sighting.is_settled:
                self.nearby.add(sighting)
        self.changed: set[int] = set()
        self.calibration = calibration or calibrate(self._cameras)

    def recalibrate(self) -> None:
        self.calibration, self._all = calibrate(self._cameras), None
        if self.calibration.space is None:
            self.drop_index()

    def is_outgrown(self, camera: str) -> bool:
        """Tells whether a camera has seen so much since the calibration that it is worth making again."""
        if self.calibration.space is None:
            return True
        own, last = self._cameras[camera], self.calibration.last_serial
        # Or each of many cameras would ask for it in turn, and the work would grow as their square.
        least = min(NEW_SHARE * len(self.sightings), NEW_PER_CAMERA * (len(self._cameras) - FEW_CAMERAS))
        if least > 0 and next(reversed(self.sightings)) - last < least:
            return False
        return all(serial > last for serial in islice(reversed(own), min(int(NEW_SHARE * len(own)), MOST_NEW)))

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
        add_clip(sighting, clip)
        if sighting.identity is not None:
            self.people[sighting.identity].cache = None
        self.index(sighting)

    def index(self, sighting: Sighting) -> None:
        """Let searches find a sighting by the embedding that it has now."""
        self._all = None
        if self._index and self._index.is_stale:  # or it would grow for ever in a gallery that has become small
            self._index = None
        if self._index and sighting.weight:
            self._index.add(np.array([sighting.serial]), self.units([sighting]))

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
        del self.sightings[sighting.serial], self._cameras[sighting.camera][sighting.serial]
        self._all = None
        self.tracks[sighting.track].remove(sighting)
        if not self.tracks[sighting.track]:
            del self.tracks[sighting.track]

    def drop_index(self) -> None:
        """It keeps the vectors of sightings that are gone. The next search builds another."""
        self._index = None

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
        # Weakly, or everybody who has left would keep the calibration of their day in memory.
        if group.cache is None or group.cache[0]() is not self.calibration:
            group.cache = weakref.ref(self.calibration), appearance_of(group.prototypes(), self.calibration)
        return group.cache[1]

    def units(self, sightings: Sequence[Sighting]) -> np.ndarray:
        """Returns unit rows in the calibration's space, for sightings that have clips."""
        assert self.calibration.space is not None
        return self.calibration.space.units(sightings)

    def alike(self, appearance: Appearance) -> list[int]:
        """The identities of the nearest prototypes, nearest first."""
        if len(self.sightings) <= SMALL:
            nearest, vectors = self._everybody()
        else:  # the index was made under an earlier calibration, so rank again
            nearest = self.nearest(appearance)
            vectors = self.units(nearest) if nearest else np.empty((0, len(appearance.vector)))
        similarity = vectors @ appearance.vector
        rows = (similarity > self.calibration.spread / 2).nonzero()[0]
        found: list[int] = []
        for row in rows[(-similarity[rows]).argsort(kind="stable")].tolist():
            if (identity := nearest[row].identity) and identity not in found:
                found.append(identity)
                if len(found) == ALIKE:
                    break
        return found

    def nearest(self, appearance: Appearance) -> list[Sighting]:
        """Sightings with an identity, from the index, in order of serial."""
        if self._index is None or self._index.is_stale:
            seen, vectors = self._everybody()
            self._index, self._all = PrototypeIndex(np.array([s.serial for s in seen]), vectors), None
        for count in NEAREST, 16 * NEAREST:  # somebody who stays long fills a short list with their own sightings
            found = map(self.sightings.get, self._index.search(appearance.vector, count))
            nearest = [sighting for sighting in found if sighting and sighting.identity]
            if len({sighting.identity for sighting in nearest}) > 1:
                return nearest
        # Their own fill even the long list, so add those of the newest people.
        others = (s for person in islice(reversed(self.people.values()), NEAREST) for s in person.prototypes())
        return sorted({*nearest, *others}, key=lambda sighting: sighting.serial)

    def _everybody(self) -> tuple[list[Sighting], np.ndarray]:
        """Returns the sightings that have clips, and their unit rows."""
        if self._all is None:
            seen = [sighting for sighting in self.sightings.values() if sighting.weight]
            self._all = seen, self.units(seen)
        return self._all

    def _keep(self, sighting: Sighting) -> None:
        if sighting.serial not in self.sightings:
            self.sightings[sighting.serial] = self._cameras[sighting.camera][sighting.serial] = sighting
            self.tracks.setdefault(sighting.track, []).append(sighting)

    def _enter(self, sighting: Sighting) -> None:
        if sighting.identity is not None:
            self.people.setdefault(sighting.identity, Group()).add(sighting)

    def _leave(self, sighting: Sighting) -> None:
        if sighting.identity is not None:
            self.people[sighting.identity].remove(sighting)
            if not self.people[sighting.identity].sightings:
                del self.people[sighting.identity]
