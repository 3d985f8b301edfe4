"""A test of occlusion that any dataset can give."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from maf_core import InputError
from maf_core.tracklets import resize
from maf_training.datasets.types import Tracklet


@dataclass(frozen=True)
class Occlusion:
    """The lower part of each query is replaced by the same part of another person's query."""

    share: float  # of the height
    seed: int = 0
    frames: slice = field(default_factory=lambda: slice(None))  # which of a query's are hidden

    def bystanders(self, queries: Sequence[Tracklet]) -> list[Tracklet]:
        """One for each query."""
        people = np.array([query.person for query in queries])
        if len(set(people)) < 2:
            raise InputError("the queries show one person, so there is nobody to hide them behind")
        random = np.random.default_rng(self.seed)
        return [queries[random.choice(np.flatnonzero(people != person))] for person in people]

    def hide(self, crops: list[np.ndarray], bystander: Tracklet) -> list[np.ndarray]:
        """The bystander's first frame covers each of the chosen crops."""
        other = bystander.crops(1)[0]
        hidden = list(crops)
        for index, crop in list(enumerate(crops))[self.frames]:
            height, width = crop.shape[:2]
            top = round((1 - self.share) * height)
            hidden[index] = np.concatenate([crop[:top], resize(other, (height, width))[top:]])
        return hidden
