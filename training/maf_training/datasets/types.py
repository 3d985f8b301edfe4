"""What every reader returns."""

from dataclasses import dataclass
from io import BytesIO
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


@dataclass(frozen=True)
class Trial:
    """One retrieval test. A gallery entry with the query's person and camera is ignored."""

    queries: list[Tracklet]
    gallery: list[Tracklet]


@dataclass(frozen=True)
class Dataset:
    population: str  # datasets with the same population give a person the same name
    train: list[Tracklet]
    trials: list[Trial]  # the protocol's figure is their mean


def read_picture(picture: Picture) -> np.ndarray:
    """RGB uint8 (H, W, 3)."""
    try:
        with Image.open(BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
            return np.asarray(image.convert("RGB"))
    except OSError as error:
        raise InputError(f"{picture!s}: cannot be read as an image ({error}); replace or remove it") from None
