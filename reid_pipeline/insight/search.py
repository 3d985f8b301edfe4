"""Finding the people who look like a photo or a sighting. Nothing is cached, so a forgotten person is gone at once."""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np

from maf_core import InputError
from reid_pipeline.identity.appearance import UNSEEN_PEOPLE
from reid_pipeline.insight.people import find_person
from reid_pipeline.insight.reader import ALWAYS, NotFoundError, Period, Reader, Sighting
from reid_pipeline.types import Track

SIGHTINGS_PER_MEAN = 500  # a camera's newest


@dataclass(frozen=True)
class Match:
    """A person, and the sighting of theirs that is most alike."""

    identity: int
    similarity: float  # -1 to 1
    staff: bool
    camera: str
    start_s: float
    end_s: float
    clip: int | None


@dataclass(frozen=True)
class Look:
    embedding: np.ndarray  # the clips' mean, weighted by quality
    weight: float  # their qualities, summed


@dataclass(frozen=True)
class Profile:
    """One person's looks, without their cameras' own."""

    sightings: list[Sighting]
    views: np.ndarray  # (N, D), each as long as its weight
    vector: np.ndarray  # the direction of their sum


class Search:
    """As in linking, each camera's mean over people is taken out of its embeddings before they are compared."""

    def __init__(self, reader: Reader, limit: int, camera: str | None = None, period: Period = ALWAYS) -> None:
        self._reader, self._limit, self._period = reader, limit, period
        self._camera = camera and reader.camera(camera).id
        self._mean = cache(self._camera_mean)

    def by_sighting(self, track: Track, time_s: float) -> list[Match]:
        """The sighting itself is left out."""
        source = self._reader.source(track.camera, track.startup)
        clause = "source = ? AND track = ? AND start_s <= ? ORDER BY start_s DESC"
        if (sighting := next(self._reader.sightings(clause, source, track.number, time_s), None)) is None:
            raise NotFoundError("there is no such sighting")
        if (look := self._look(sighting)) is None:
            raise InputError("this sighting has no embedding, being too short or too old; choose another")
        return self._rank(look.embedding - self._mean(track.camera), {sighting})

    def by_person(self, identity: int) -> list[Match]:
        """Other people who look like this one, over all of their sightings."""
        sightings = find_person(self._reader, identity)
        if (profile := self._profile(sightings)) is None:
            raise InputError(f"person {identity} has no embedding, being too briefly seen or too long ago")
        return self._rank(profile.vector, set(sightings))

    def by_embedding(self, embedding: np.ndarray) -> list[Match]:
        """A photo names no camera, so it loses the mean of the camera that it resembles most."""
        means = [mean for camera in self._reader.config.cameras if (mean := self._mean(camera.id)).ndim]
        return self._rank(embedding - max(means, key=lambda mean: embedding @ _unit(mean))) if means else []

    def _rank(self, query: np.ndarray, skipped: Container[Sighting] = ()) -> list[Match]:
        clause = "(?1 IS NULL OR camera = ?1) AND end_s >= ?2 AND start_s <= ?3 ORDER BY identity"
        sightings = self._reader.sightings(clause, self._camera, self._period.start_s, self._period.end_s)
        people = groupby((sighting for sighting in sightings if sighting not in skipped), lambda s: s.identity)
        query = _unit(query)
        profiles = filter(None, (self._profile(own) for _, own in people))
        best = heapq.nlargest(self._limit, profiles, key=lambda profile: profile.vector @ query)
        return [self._match(profile, query) for profile in best]

    def _match(self, profile: Profile, query: np.ndarray) -> Match:
        s = profile.sightings[int(np.argmax(profile.views @ query))]
        similarity, is_staff = round(float(profile.vector @ query), 3), self._reader.is_staff(s.identity)
        return Match(s.identity, similarity, is_staff, s.camera, s.start_s, s.end_s, self._reader.best_clip(s))

    def _profile(self, sightings: Iterable[Sighting]) -> Profile | None:
        looks = {sighting: look for sighting in sightings if (look := self._look(sighting))}
        if not looks:
            return None
        vectors = np.array([_unit(look.embedding - self._mean(s.camera)) for s, look in looks.items()])
        # A long sighting is still one view, so its weight levels off.
        weights = np.array([look.weight / (look.weight + 1) for look in looks.values()])
        return Profile(list(looks), weights[:, None] * vectors, _unit(weights @ vectors))

    def _look(self, sighting: Sighting) -> Look | None:
        clips = self._reader.clips_of(sighting, "quality, embedding", "AND embedding NOT NULL AND quality").fetchall()
        if not clips:
            return None
        weight = sum(quality for quality, _ in clips)
        return Look(np.sum([quality * np.frombuffer(row, "<f4") for quality, row in clips], axis=0) / weight, weight)

    def _camera_mean(self, camera: str) -> np.ndarray:
        """A plain zero for a camera that has seen nobody."""
        people = defaultdict(list)
        clause = "camera = ? ORDER BY source DESC, track DESC LIMIT ?"
        for sighting in self._reader.sightings(clause, camera, SIGHTINGS_PER_MEAN):
            if look := self._look(sighting):
                people[sighting.identity].append(look)
        total, count = np.zeros(()), UNSEEN_PEOPLE
        for looks in people.values():
            weight = sum(look.weight for look in looks)
            total = total + sum(look.weight * look.embedding for look in looks) / (weight + 1)
            count += weight / (weight + 1)
        return np.asarray(total / count)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) + 1e-12)
