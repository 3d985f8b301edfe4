"""Augmentation. One draw serves every frame of a clip, as one camera would, but passers-by cover single frames."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from maf_core.tracklets import resize
from maf_training import cameras, occluders
from maf_training.recipe import Augmentation

WHOLE_SHARE = 0.25  # of the passers-by in a clip of three frames or more
PASSERS_BY = occluders.figure, occluders.figure, occluders.legs, occluders.legs, occluders.strip
FIXED = occluders.figure, occluders.strip, occluders.furniture  # these cover all of a clip's frames


class Augmented(NamedTuple):
    clip: np.ndarray  # uint8 (T, H, W, 3)
    covered: np.ndarray  # bool (T, H, W); where something was pasted over the person's crop


def augment(
    crops: list[np.ndarray],
    size: tuple[int, int],
    chances: Augmentation,
    bystander: Callable[[], np.ndarray],
    random: Generator,
    *,
    flip: bool,
) -> Augmented:
    """Returns a clip made of crops of any sizes. `bystander` gives a crop of somebody else."""
    if random.random() < chances.top_crop:
        # A box that ends at the chest is also narrower, since no stride widens it.
        margins = -random.uniform([0, 0.2, 0, 0], [0, 0.6, 0.15, 0.15])
        crops = [_move_edges(crop, margins) for crop in crops]
    if random.random() < chances.box_jitter:
        margins = random.uniform(-1, 1, 4) * [0.06, 0.06, 0.12, 0.12]
        crops = [_move_edges(crop, margins) for crop in crops]
    clip = np.stack([resize(crop, size) for crop in crops])
    covered = np.zeros(clip.shape[:3], bool)

    def paste(shape: Callable[[np.ndarray, Generator], occluders.Occluder], frames: slice | int) -> None:
        pixels, mask = shape(resize(bystander(), size), random)
        np.copyto(clip[frames], pixels, where=mask[..., None])
        covered[frames] |= mask

    if len(clip) > 1 and random.random() < chances.passer_by:
        if len(clip) > 2 and random.random() < WHOLE_SHARE:
            paste(occluders.whole, int(random.integers(len(clip))))
        else:
            shape = PASSERS_BY[random.integers(len(PASSERS_BY))]
            for frame in random.choice(len(clip), random.integers(1, len(clip)), replace=False):
                paste(shape, frame)
    elif random.random() < chances.other_legs:
        paste(occluders.legs, slice(None))
    elif random.random() < chances.occluder:
        paste(FIXED[random.integers(len(FIXED))], slice(None))
    if flip:
        clip, covered = clip[:, :, ::-1].copy(), covered[:, :, ::-1].copy()
    if random.random() < chances.colour:
        clip = cameras.recolour(clip, random)
    if random.random() < chances.light:
        clip = cameras.relight(clip, random)
    if random.random() < chances.degrade:
        clip = cameras.degrade(clip, random)
    if random.random() < chances.erase:
        _erase(clip, covered, random)
    return Augmented(clip, covered)


def _move_edges(crop: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Move the top, bottom, left and right edges outward by these shares, or inward if negative."""
    height, width = crop.shape[:2]
    top, bottom, left, right = (margins * [height, height, width, width]).round().astype(int)
    rows = np.arange(-top, max(height + bottom, 1)).clip(0, height - 1)
    return crop[rows][:, np.arange(-left, width + right).clip(0, width - 1)]


def _erase(clip: np.ndarray, covered: np.ndarray, random: Generator) -> None:
    """Random erasing (Zhong et al., 2020)."""
    height, width = clip.shape[1:3]
    area, aspect = random.uniform(0.02, 0.33) * height * width, 3.3 ** random.uniform(-1, 1)
    rows, columns = min(round((area * aspect) ** 0.5), height), min(round((area / aspect) ** 0.5), width)
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    clip[:, top : top + rows, left : left + columns] = random.integers(256, size=(rows, columns, 3))
    covered[:, top : top + rows, left : left + columns] = True
