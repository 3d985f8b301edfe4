"""Observations of made-up people who walk round a ring of cameras, with the truth about each track."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import BOX, Clip, Observation, Track

CAMERAS_PER_VISIT = 4
TRACK_S = 3


@dataclass
class Simulation:
    """A clip's embedding is its person's, its camera's, its track's and its own noise, in about the shares seen
    on real footage. People differ along few directions, so some look alike."""

    people: int
    cameras: int = 8
    cameras_per_visit: int = CAMERAS_PER_VISIT
    arrivals_per_s: float = 0.25
    dimension: int = 384
    noise: float = 0.55
    seed: int = 0
    truth: dict[Track, int] = field(default_factory=dict)

    def observations(self) -> Iterator[Observation]:
        """In order of time, then camera. A camera that sees nobody sends none."""
        random = np.random.default_rng(self.seed)
        directions = self._units(random, self.dimension // 6)
        casts = self._units(random, self.cameras)
        numbers, sequences = count(1), defaultdict(lambda: count(1))
        due: dict[int, list[tuple[int, int, int, np.ndarray]]] = defaultdict(list)
        arrived = 0
        for second in count():
            for _ in range(min(random.poisson(self.arrivals_per_s), self.people - arrived)):
                look = random.normal(size=len(directions)) @ directions
                camera, start = int(random.integers(self.cameras)), second
                for _ in range(self.cameras_per_visit):
                    number = next(numbers)
                    self.truth[Track(f"c{camera}", 1, number)] = arrived
                    view = (
                        0.7 * look / np.linalg.norm(look) + 0.6 * casts[camera] + self.noise * self._units(random, 1)[0]
                    )
                    for age in range(TRACK_S):
                        due[start + age].append((camera, number, age, view))
                    camera, start = (camera + 1) % self.cameras, start + TRACK_S + int(random.integers(4, 9))
                arrived += 1
            if arrived == self.people and not due:
                return
            now = due.pop(second, [])
            for camera in sorted({camera for camera, *_ in now}):
                seen = [entry[1:] for entry in now if entry[0] == camera]
                yield self._observe(f"c{camera}", next(sequences[camera]), second + 0.5, seen, random)

    def idf1(self, sightings: Iterable[Sighting]) -> float:
        """In percent. Tracks are equally long, so each counts once."""
        votes = Counter((self.truth[s.track], s.identity) for s in sightings if s.identity and s.track in self.truth)
        rows, columns = (np.unique(side, return_inverse=True)[1] for side in zip(*votes, strict=True))
        table = np.zeros((rows.max() + 1, columns.max() + 1), np.int32)
        table[rows, columns] = list(votes.values())
        return 100 * int(table[linear_sum_assignment(table, maximize=True)].sum()) / len(self.truth)

    def _observe(
        self, camera: str, sequence: int, time_s: float, seen: list, random: np.random.Generator
    ) -> Observation:
        boxes, clips = [], []
        for number, age, view in seen:
            left = 200 * age
            boxes.append((number, int(time_s) + 1, time_s, (left, 50, left + 40, 150), 0.9, False, True))
            if age < 2:
                embedding = view + self.noise * self._units(random, 1)[0]
                clips.append(Clip(number, time_s, (embedding / np.linalg.norm(embedding)).astype(np.float32), 0.7))
        ended = tuple(number for number, age, _ in seen if age == TRACK_S - 1)
        return Observation(camera, 1, sequence, time_s, np.array(boxes, BOX), tuple(clips), ended)

    def _units(self, random: np.random.Generator, rows: int) -> np.ndarray:
        vectors = random.normal(size=(rows, self.dimension))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
