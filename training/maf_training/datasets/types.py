"""What every reader returns."""

from collections import defaultdict
from dataclasses import dataclass
from io import BytesIO
from itertools import permutations
from pathlib import Path

import numpy as np
from PIL import Image

from maf_core import InputError

Picture = Path | bytes
"""An image file, or the bytes of one."""


@dataclass(frozen=True)
class Tracklet:
    """One person in one camera. An image is a tracklet of one frame."""

    person: str
    camera: str
    frames: tuple[Picture, ...]
    frames_per_s: float | None = None  # known only where the frames were cut from a video

    def crops(self, count: int | None = None) -> list[np.ndarray]:
        """All frames, or at most `count` evenly spaced ones, from the first to the last."""
        total = len(self.frames)
        chosen = np.linspace(0, total - 1, min(count or total, total)).round().astype(int)
        return [read_picture(self.frames[index]) for index in chosen]


@dataclass(frozen=True)
class Trial:
    """One retrieval test. A gallery entry with the query's person and camera is ignored."""

    queries: list[Tracklet]
    gallery: list[Tracklet]

    @property
    def people(self) -> set[str]:
        return {tracklet.person for tracklet in self.queries + self.gallery}

    @property
    def has_matches(self) -> bool:
        """Whether the gallery shows some query's person in another camera."""
        cameras = defaultdict(set)
        for tracklet in self.gallery:
            cameras[tracklet.person].add(tracklet.camera)
        return any(cameras[query.person] - {query.camera} for query in self.queries)


@dataclass(frozen=True)
class Dataset:
    population: str  # datasets with the same population give a person the same name
    train: list[Tracklet]
    trials: list[Trial]  # the protocol's figure is their mean
    is_model_labelled: bool = False


def camera_pairs(tracklets: list[Tracklet]) -> list[Trial]:
    """Each camera queries each other one that it shares a person with."""
    cameras = sorted({tracklet.camera for tracklet in tracklets})
    seen_by = [[tracklet for tracklet in tracklets if tracklet.camera == camera] for camera in cameras]
    return [trial for pair in permutations(seen_by, 2) if (trial := Trial(*pair)).has_matches]


def read_picture(picture: Picture) -> np.ndarray:
    """RGB uint8 (H, W, 3)."""
    try:
        with Image.open(BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
            return np.asarray(image.convert("RGB"))
    except (OSError, ImportError) as error:  # once imported, ultralytics has Pillow try a plugin that we lack
        cause = error if isinstance(error, OSError) else error.__context__
        raise InputError(f"{picture!s}: cannot be read as an image ({cause}); replace or remove it") from None
