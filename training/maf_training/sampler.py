"""Choosing a batch: a few people, each in a few views."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from maf_training.datasets.types import Picture, Tracklet
from maf_training.recipe import BatchShape

FRAME_GAP_S = (0.2, 1.0)  # between the frames of a clip from a video, as in the clips that the pipeline embeds


@dataclass(frozen=True)
class Sample:
    label: int
    frames: list[Picture]


class Sampler:
    """Draws from tracklets by label. A person's views come from different cameras where possible."""

    def __init__(
        self, tracklets: list[tuple[int, Tracklet]], sites: Sequence[int], shape: BatchShape, frames: int
    ) -> None:
        """`sites` numbers each label's population."""
        self.shape, self.frames, self.size = shape, frames, len(tracklets)
        self.people: dict[int, dict[str, list[Tracklet]]] = defaultdict(dict)
        for label, tracklet in tracklets:
            self.people[label].setdefault(tracklet.camera, []).append(tracklet)
        self._labels = np.array(list(self.people))
        self._sites = np.array(sites)[self._labels]
        # The root lies between drawing every person equally often and every tracklet equally often.
        self._weights = np.sqrt([sum(map(len, cameras.values())) for cameras in self.people.values()])

    def draw(self, random: Generator, look_alikes: np.ndarray | None = None) -> list[Sample]:
        """Returns `people * views` samples, with each person's views next to each other.

        Row i of `look_alikes` holds the labels of the people who are most like person i.
        """
        weights = self._weights * (self._sites == self._site(random) if self.shape.one_site else 1)
        count = min(self.shape.people, int(np.count_nonzero(weights)))
        labels = random.choice(self._labels, count, replace=False, p=weights / weights.sum()).tolist()
        if look_alikes is not None and self.shape.look_alikes:
            eligible, grouped = set(self._labels[weights > 0].tolist()), []
            for label in labels:
                alike = [other for other in random.permutation(look_alikes[label]).tolist() if other in eligible]
                grouped += [label, *alike[: self.shape.look_alikes]]
            labels = list(dict.fromkeys(grouped))[:count]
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

    def _site(self, random: Generator) -> int:
        # The root gives a small site more than its share, since its cameras are as new as a large one's.
        chances = np.sqrt(np.bincount(self._sites, self._weights)) * (np.bincount(self._sites) > 1)
        return int(random.choice(len(chances), p=chances / chances.sum()))

    def _clip(self, tracklet: Tracklet, random: Generator) -> list[Picture]:
        """Returns one frame from each of `frames` equal parts of the tracklet, or of a few seconds of a video's."""
        start, length = 0.0, float(len(tracklet.frames))
        if tracklet.frames_per_s:
            length = min(length, self.frames * random.uniform(*FRAME_GAP_S) * tracklet.frames_per_s)
            start = random.uniform(0, len(tracklet.frames) - length)
            offsets = np.full(self.frames, random.random())
        else:
            offsets = random.random(self.frames)
        positions = start + length * (np.arange(self.frames) + offsets) / self.frames
        return [tracklet.frames[int(position)] for position in positions]
