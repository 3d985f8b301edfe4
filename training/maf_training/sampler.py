"""Choosing a batch: a few people, each in a few views."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from maf_training.datasets.types import Picture, Tracklet
from maf_training.recipe import BatchShape


@dataclass(frozen=True)
class Sample:
    label: int
    frames: list[Picture]


class Sampler:
    """Draws from tracklets by label. A person's views come from different cameras where possible."""

    def __init__(self, tracklets: list[tuple[int, Tracklet]], shape: BatchShape, frames: int) -> None:
        self.shape, self.frames, self.size = shape, frames, len(tracklets)
        self.people: dict[int, dict[str, list[Tracklet]]] = defaultdict(dict)
        for label, tracklet in tracklets:
            self.people[label].setdefault(tracklet.camera, []).append(tracklet)
        # The root lies between drawing every person equally often and every tracklet equally often.
        weights = np.sqrt([sum(map(len, cameras.values())) for cameras in self.people.values()])
        self.chances = weights / weights.sum()

    def draw(self, random: Generator) -> list[Sample]:
        """`people * views` samples, with each person's views next to each other."""
        count = min(self.shape.people, len(self.people))
        labels = random.choice(list(self.people), count, replace=False, p=self.chances).tolist()
        return [
            Sample(label, self._clip(tracklet, random)) for label in labels for tracklet in self._views(label, random)
        ]

    def portrait(self, label: int, random: Generator) -> list[Picture]:
        """One frame from each of a person's views."""
        return [self._clip(tracklet, random)[0] for tracklet in self._views(label, random)]

    def _views(self, label: int, random: Generator) -> list[Tracklet]:
        # Each camera's first pick goes before any camera's second. The lots favour cameras that have more.
        ranked = []
        for tracklets in self.people[label].values():
            lots = random.random(len(tracklets))
            ranked += [(turn + lots[index], tracklets[index]) for turn, index in enumerate(lots.argsort())]
        ranked.sort(key=lambda entry: entry[0])
        return [ranked[view % len(ranked)][1] for view in range(self.shape.views)]

    def _clip(self, tracklet: Tracklet, random: Generator) -> list[Picture]:
        """One frame from each of `frames` equal stretches of the tracklet."""
        positions = (np.arange(self.frames) + random.random(self.frames)) / self.frames
        return [tracklet.frames[int(position * len(tracklet.frames))] for position in positions]
