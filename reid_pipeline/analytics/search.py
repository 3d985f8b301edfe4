"""Finding the people who look like a photo or a sighting. Nothing is cached, so a forgotten person is gone at once."""

import heapq
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from maf_core import InputError
from reid_pipeline.analytics.appearances import Appearances, read_appearances, sums
from reid_pipeline.analytics.people import find_person
from reid_pipeline.analytics.reader import ALWAYS, Period, Reader, SightingRow
from reid_pipeline.analytics.shortlist import shortlist
from reid_pipeline.errors import NotFoundError
from reid_pipeline.identity.space import fit_noise
from reid_pipeline.identity.tuning import PRIOR_CASES
from reid_pipeline.results.vectors import decode_embedding
from reid_pipeline.types import Track

SIGHTINGS_PER_MEAN = 500  # a camera's newest
CLIPS_FOR_NOISE = 400  # the site's newest
SIGHTINGS_PER_PERSON = 64  # more hardly move their mean
# Of those within the filter: the likeliest track's, and then any that may still have an embedding, as if at random.
SAMPLE = """identity = ?1 AND (?4 IS NULL OR +camera = ?4) AND +end_s >= ?5 AND +start_s <= ?6
ORDER BY (source, track) != (?2, ?3), end_s < ?7, track * 40503 % 65536 LIMIT ?8"""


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


class Search:
    """As in linking, embeddings lose their camera's mean and the directions in which one track's clips vary."""

    def __init__(self, reader: Reader, limit: int, camera: str | None = None, period: Period = ALWAYS) -> None:
        self._reader, self._limit, self._period = reader, limit, period
        self._camera = camera and reader.camera(camera).id
        self._mean, self._noise = cache(self._camera_mean), cache(self._site_noise)

    def by_sighting(self, track: Track, time_s: float) -> list[Match]:
        """The sighting itself is left out."""
        clause = "source = ? AND track = ? AND start_s <= ? ORDER BY start_s DESC LIMIT 1"
        values = self._reader.source(track.camera, track.startup), track.number, time_s
        if not list(self._reader.sightings(clause, *values)):
            raise NotFoundError("there is no such sighting")
        if (seen := next(read_appearances(self._reader, clause, values), None)) is None:
            raise InputError("this sighting has no embedding, being too short or too old; choose another")
        return self._rank(self._centred(seen)[0], set(seen.sightings))

    def by_person(self, identity: int) -> list[Match]:
        """Other people who look like this one, over all of their sightings."""
        own = (find_person(self._reader, identity)[0].identity,)
        if (seen := next(read_appearances(self._reader, "identity = ?", own), None)) is None:
            raise InputError(f"person {identity} has no embedding, being too briefly seen or too long ago")
        return self._rank(_levelled(seen.weights) @ self._centred(seen), set(seen.sightings))

    def by_embedding(self, embedding: np.ndarray) -> list[Match]:
        """A photo names no camera, so it loses the mean of the camera that it resembles most."""
        means = [mean for camera in self._reader.config.cameras if (mean := self._mean(camera.id)).ndim]
        if not means:
            return []
        return self._rank(self._whitened(embedding - max(means, key=lambda mean: embedding @ _unit(mean))))

    def _rank(self, query: np.ndarray, skipped: Container[SightingRow] = ()) -> list[Match]:
        reader, period, query = self._reader, self._period, _unit(query)
        direction = self._whitened(query)
        sources = reader.db.execute("SELECT id, camera FROM sources WHERE ?1 IS NULL OR camera = ?1", [self._camera])
        offset = cache(lambda camera: float(np.sum(direction * self._mean(camera))))
        people = shortlist(reader, direction, {n: offset(camera) for n, camera in sources}, period, self._limit)
        oldest_s = reader.value("SELECT min(time_s) FROM clips WHERE (embedding IS NULL) = 0")
        within = self._camera, period.start_s, period.end_s, oldest_s, SIGHTINGS_PER_PERSON
        batches = read_appearances(reader, SAMPLE, *((n, *people[n], *within) for n in sorted(people)))
        found = (match for seen in batches for match in self._best(seen, query, skipped))
        return [
            Match(
                s.identity, similarity, reader.is_staff(s.identity), s.camera, s.start_s, s.end_s, reader.best_clip(s)
            )
            for similarity, s in heapq.nlargest(self._limit, found, key=lambda match: match[0])
        ]

    def _best(
        self, seen: Appearances, query: np.ndarray, skipped: Container[SightingRow]
    ) -> Iterator[tuple[float, SightingRow]]:
        """A batch's most alike people, each as their similarity and the sighting to show."""
        vectors, firsts = self._centred(seen), seen.firsts
        weights = _levelled(seen.weights) * [sighting not in skipped for sighting in seen.sightings]
        similarities = _unit(sums(vectors, weights, firsts)) @ query
        shown, ends = np.where(weights, weights * (vectors @ query), -np.inf), np.append(firsts[1:], len(weights))
        left = np.flatnonzero(np.add.reduceat(weights, firsts))
        for n in left[np.argsort(-similarities[left])[: self._limit]]:
            yield round(float(similarities[n]), 3), seen.sightings[firsts[n] + shown[firsts[n] : ends[n]].argmax()]

    def _centred(self, seen: Appearances) -> np.ndarray:
        vectors, cameras = seen.embeddings.copy(), np.array([sighting.camera for sighting in seen.sightings])
        for camera in set(cameras.tolist()):
            vectors[cameras == camera] -= self._mean(camera)
        return _unit(self._whitened(vectors))

    def _whitened(self, vectors: np.ndarray) -> np.ndarray:
        noise = self._noise(vectors.shape[-1])
        return vectors - vectors @ noise.T @ noise

    def _site_noise(self, dimension: int) -> np.ndarray:
        newest = "SELECT source, track, embedding FROM clips WHERE embedding NOT NULL ORDER BY id DESC LIMIT ?"
        clips = sorted(self._reader.db.execute(newest, (CLIPS_FOR_NOISE,)), key=lambda clip: clip[:2])
        pairs = ((a[2], b[2]) for a, b in pairwise(clips) if a[:2] == b[:2])
        changes = [decode_embedding(a) - decode_embedding(b) for a, b in pairs]
        return fit_noise(np.array(changes, np.float32).reshape(-1, dimension))

    def _camera_mean(self, camera: str) -> np.ndarray:
        """A plain zero for a camera that has seen nobody."""
        total, count = np.zeros((), np.float32), PRIOR_CASES
        # Through `camera = ?` SQLite would sort all of the camera's sightings.
        clause = "source IN (SELECT id FROM sources WHERE camera = ?) ORDER BY source DESC, track DESC LIMIT ?"
        for seen in read_appearances(self._reader, clause, (camera, SIGHTINGS_PER_MEAN)):
            weights = np.add.reduceat(seen.weights, seen.firsts)
            total = total + (1 / (weights + 1)) @ sums(seen.embeddings, seen.weights, seen.firsts)
            count += float(_levelled(weights).sum())
        return np.asarray(total / count)


def _levelled(weights: np.ndarray) -> np.ndarray:
    """A long sighting is still one view, so its weight levels off."""
    return weights / (weights + 1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
