"""Things pasted over a crop. Each function takes another person's crop (H, W, 3), and says where it goes."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class Occluder(NamedTuple):
    pixels: np.ndarray  # uint8 (H, W, 3)
    mask: np.ndarray  # bool (H, W)


def legs(other: np.ndarray, random: Generator) -> Occluder:
    """Returns the other's lower quarter to two thirds, in its own place."""
    mask = np.zeros(other.shape[:2], bool)
    mask[round(len(other) * random.uniform(0.33, 0.75)) :] = True
    return Occluder(other, mask)


def strip(other: np.ndarray, random: Generator) -> Occluder:
    """Returns a strip of the other's crop, along the bottom or one side."""
    height, width = other.shape[:2]
    pixels, mask = np.zeros_like(other), np.zeros((height, width), bool)
    if random.random() < 0.65:
        rows = round(height * random.uniform(0.2, 0.5))
        start = random.integers(height - rows + 1)
        pixels[height - rows :], mask[height - rows :] = other[start : start + rows], True
    else:
        columns = round(width * random.uniform(0.2, 0.4))
        start = random.integers(width // 2 - columns // 2 + 1)
        left = random.choice([0, width - columns])
        pixels[:, left : left + columns], mask[:, left : left + columns] = other[:, start : start + columns], True
    return Occluder(pixels, mask)


def figure(other: np.ndarray, random: Generator) -> Occluder:
    """Returns the other as they would stand in front: larger, lower and to one side, inside a rough outline.

    An outline has no straight seam, which a network would learn to look for in place of a second person.
    """
    height, width = other.shape[:2]
    scale, down = random.uniform(1, 1.4), random.uniform(0, 0.5)
    # Whoever stands higher stands further aside, or the crop would show them and not its own person.
    aside = random.choice([-1, 1]) * random.uniform(0.4 - 0.8 * down, 0.6)
    y = (np.linspace(0, 1, height)[:, None] - down) / scale
    x = (np.linspace(-0.5, 0.5, width) - aside) / scale
    half_widths = np.array([0, 0.14, 0.13, 0.33, 0.36, 0.27, 0.22]) * random.uniform(0.85, 1.25, 7)
    mask = np.abs(x) < np.interp(y, [0.01, 0.06, 0.14, 0.22, 0.45, 0.65, 1], half_widths)
    rows, columns = (y[:, 0] * height).astype(int), ((x + 0.5) * width).astype(int)
    return Occluder(other[rows.clip(0, height - 1)][:, columns.clip(0, width - 1)], mask)


def furniture(other: np.ndarray, random: Generator) -> Occluder:
    """Returns a desk or a partition: plain bands below a slanted edge, in tinted colours of the other's background."""
    height, width = other.shape[:2]
    edge = random.uniform(0.45, 0.8) + random.uniform(-0.5, 0.5) * np.linspace(-0.5, 0.5, width)
    depth = np.linspace(0, 1, height)[:, None] - edge
    colours = other[random.integers(height, size=4), random.choice([0, -1])] * random.uniform(0.5, 1.5, (4, 3))
    bands = np.searchsorted(np.sort(random.uniform(0, 0.4, 3)), depth)
    return Occluder(colours.clip(0, 255).astype(np.uint8)[bands], depth > 0)


def whole(other: np.ndarray, random: Generator) -> Occluder:
    """Returns all of the other's crop, as when a track's box lies on somebody who hides its person."""
    return Occluder(other, np.ones(other.shape[:2], bool))
