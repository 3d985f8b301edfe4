"""A test of occlusion that any dataset can give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maf_core import InputError
from maf_core.tracklets import resize
from maf_training.datasets.types import Tracklet


@dataclass(frozen=True)
class Occlusion:
    """The lower part of each query is replaced by the same part of another person's query."""

    share: float  # of the height
    seed: int = 0

    def bystanders(self, queries: Sequence[Tracklet]) -> list[Tracklet]:
        """One for each query."""
        people = np.array([query.person for query in queries])
        if len(set(people)) < 2:
            raise InputError("--occlude: the queries show one person, so there is nobody to hide them behind")
        random = np.random.default_rng(self.seed)
        return [queries[random.choice(np.flatnonzero(people != person))] for person in people]

    def hide(self, crops: list[np.ndarray], bystander: Tracklet) -> list[np.ndarray]:
        """The bystander's first frame covers every crop."""
        other = bystander.crops(1)[0]
        hidden = []
        for crop in crops:
            height, width = crop.shape[:2]
            top = round((1 - self.share) * height)
            hidden.append(np.concatenate([crop[:top], resize(other, (height, width))[top:]]))
        return hidden
