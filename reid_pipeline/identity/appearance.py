"""The first cue: how alike two groups of sightings look, once each camera's own cast is taken out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reid_pipeline.identity.sighting import Sighting

UNSEEN_PEOPLE = 4.0  # a camera's mean is shrunk as if this many more people had averaged to zero
# At this, appearance speaks neither for nor against. It is about twice the spread of strangers' similarities, which is
# 0.10 for the bundled weights. With new weights, scale it, LEAST_SIMILARITY and SURE_SIMILARITY by that spread.
EVEN_SIMILARITY = 0.22
SLOPE = 12.0  # log odds for each unit of similarity, between two well-seen people
BEND = 2.0  # strangers' similarities thin out like a bell curve, so a close likeness counts for more
HALF_WEIGHT = 0.5  # the clip quality at which an appearance counts half


class CameraMeans:
    """Each camera's mean embedding over people, not clips: somebody who stays all day counts once."""

    def __init__(self) -> None:
        # Each vector is a weighted sum of embeddings, with the sum of the weights appended.
        self._people: dict[tuple[str, int], np.ndarray] = {}
        self._cameras: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(()))
        self._means: dict[str, np.ndarray] = {}
        self.version = 0  # what was centred under another version is out of date

    def count(self, sighting: Sighting, sign: int) -> None:
        """Add a sighting under its identity, or with sign -1 take it out again."""
        if sighting.embedding is None or sighting.identity is None:
            return
        key = sighting.camera, sighting.identity
        before = self._people.pop(key, np.zeros(len(sighting.embedding) + 1))
        after = before + sign * sighting.weight * np.append(sighting.embedding.astype(float), 1)
        if after[-1] > 1e-9:
            self._people[key] = after
        self._cameras[key[0]] = self._cameras[key[0]] + after / (after[-1] + 1) - before / (before[-1] + 1)
        self._means.pop(key[0], None)
        self.version += 1

    def people(self, camera: str) -> float:
        """How many a camera has seen, with a glimpse counting less."""
        total = self._cameras[camera]
        return float(total[-1]) if total.ndim else 0.0

    def centred(self, sightings: Sequence[Sighting]) -> np.ndarray:
        """Unit rows (N, D), for sightings that have clips."""
        vectors = np.array([sighting.embedding - self._mean(sighting.camera) for sighting in sightings])
        return vectors / np.sqrt(np.einsum("nd,nd->n", vectors, vectors) + 1e-12)[:, None]

    def _mean(self, camera: str) -> np.ndarray:
        if camera not in self._means:
            total = self._cameras[camera]
            self._means[camera] = (total[:-1] / (total[-1] + UNSEEN_PEOPLE) if total.ndim else total).astype(np.float32)
        return self._means[camera]


class Appearance(NamedTuple):
    """The weighted mean of centred prototypes. The product of two is the mean cosine between their prototypes."""

    vector: np.ndarray
    weight: float


def appearance_of(prototypes: Sequence[Sighting], means: CameraMeans) -> Appearance | None:
    if not prototypes:
        return None
    # A long sighting is still one view, so its weight levels off.
    weights = np.array([sighting.weight / (sighting.weight + 1) for sighting in prototypes], np.float32)
    return Appearance(
        weights @ means.centred(prototypes) / weights.sum(), sum(sighting.weight for sighting in prototypes)
    )


def appearance_odds(a: Appearance | None, b: Appearance | None) -> float:
    """Log odds that they are one person."""
    if a is None or b is None:
        return 0.0
    trust = 1 / (1 + HALF_WEIGHT / a.weight + HALF_WEIGHT / b.weight)
    margin = float(a.vector @ b.vector) - EVEN_SIMILARITY
    return SLOPE * trust * (margin + BEND * max(margin, 0) ** 2)
