"""Augmentation. One draw serves every frame of a clip, as one camera would."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from numpy.random import Generator
from PIL import Image

from maf_core.tracklets import resize
from maf_training.recipe import Augmentation

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def augment(
    crops: list[np.ndarray],
    size: tuple[int, int],
    chances: Augmentation,
    bystander: Callable[[], np.ndarray],
    random: Generator,
) -> np.ndarray:
    """Crops of any sizes -> a uint8 clip (T, H, W, 3). `bystander` gives a crop of somebody else."""
    if random.random() < chances.top_crop:
        kept = random.uniform(0.45, 0.8)
        crops = [crop[: max(round(kept * len(crop)), 1)] for crop in crops]
    if random.random() < chances.box_jitter:
        margins = random.uniform(-1, 1, 4) * [0.06, 0.06, 0.12, 0.12]
        crops = [_move_edges(crop, margins) for crop in crops]
    clip = np.stack([resize(crop, size) for crop in crops])
    if chances.other_legs and random.random() < chances.other_legs:
        top = round(size[0] * random.uniform(0.5, 0.75))
        clip[:, top:] = resize(bystander(), size)[top:]
    elif random.random() < chances.occluder:
        _occlude(clip, resize(bystander(), size), random)
    if random.random() < chances.flip:
        clip = clip[:, :, ::-1].copy()
    if random.random() < chances.colour:
        clip = _recolour(clip, random)
    if random.random() < chances.degrade:
        clip = _degrade(clip, random)
    if random.random() < chances.erase:
        _erase(clip, random)
    return clip


def _move_edges(crop: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Move the top, bottom, left and right edges outward by these shares, or inward if negative."""
    height, width = crop.shape[:2]
    top, bottom, left, right = (margins * [height, height, width, width]).round().astype(int)
    rows = np.arange(-top, height + bottom).clip(0, height - 1)
    return crop[rows][:, np.arange(-left, width + right).clip(0, width - 1)]


def _occlude(clip: np.ndarray, other: np.ndarray, random: Generator) -> None:
    height, width = other.shape[:2]
    if random.random() < 0.65:
        rows = round(height * random.uniform(0.2, 0.5))
        start = random.integers(height - rows + 1)
        clip[:, height - rows :] = other[start : start + rows]
    else:
        columns = round(width * random.uniform(0.2, 0.4))
        start = random.integers(width // 2 - columns // 2 + 1)
        left = random.choice([0, width - columns])
        clip[:, :, left : left + columns] = other[:, start : start + columns]


def _recolour(clip: np.ndarray, random: Generator) -> np.ndarray:
    brightness, contrast, saturation = random.uniform(0.6, 1.4, 3).astype(np.float32)
    gains = random.uniform(0.8, 1.2, 3).astype(np.float32)
    gamma = 1.5 ** random.uniform(-1, 1)
    pixels = clip.astype(np.float32) / 255
    grey = (pixels * LUMA).sum(-1, keepdims=True)
    pixels = grey + saturation * (pixels - grey)
    pixels = grey.mean() + contrast * (pixels - grey.mean())
    return (255 * (brightness * gains * pixels).clip(0, 1) ** gamma).round().astype(np.uint8)


def _degrade(clip: np.ndarray, random: Generator) -> np.ndarray:
    height, width = clip.shape[1:3]
    scale, quality = random.uniform(0.4, 0.9), int(random.integers(35, 90))
    frames = []
    for frame in clip:
        small = resize(frame, (round(scale * height), round(scale * width)))
        Image.fromarray(small).save(encoded := BytesIO(), "JPEG", quality=quality)
        frames.append(resize(np.asarray(Image.open(encoded)), (height, width)))
    return np.stack(frames)


def _erase(clip: np.ndarray, random: Generator) -> None:
    """Random erasing (Zhong et al., 2020)."""
    height, width = clip.shape[1:3]
    area, aspect = random.uniform(0.02, 0.33) * height * width, 3.3 ** random.uniform(-1, 1)
    rows, columns = min(round((area * aspect) ** 0.5), height), min(round((area / aspect) ** 0.5), width)
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    clip[:, top : top + rows, left : left + columns] = random.integers(256, size=(rows, columns, 3))
