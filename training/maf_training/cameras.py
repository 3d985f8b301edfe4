"""Simulated cameras. Each takes a uint8 clip (T, H, W, 3) and treats all its frames alike."""

from io import BytesIO

import numpy as np
from numpy.random import Generator
from PIL import Image

from maf_core.tracklets import resize

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def recolour(clip: np.ndarray, random: Generator) -> np.ndarray:
    """Returns the clip under another exposure, white balance and gamma."""
    brightness, contrast, saturation = random.uniform(0.6, 1.4, 3).astype(np.float32)
    gains = random.uniform(0.8, 1.2, 3).astype(np.float32)
    gamma = 1.5 ** random.uniform(-1, 1)
    pixels = clip.astype(np.float32) / 255
    grey = (pixels @ LUMA)[..., None]
    pixels = grey + saturation * (pixels - grey)
    pixels = grey.mean() + contrast * (pixels - grey.mean())
    return _to_bytes((brightness * gains * pixels).clip(0, 1) ** gamma)


def relight(clip: np.ndarray, random: Generator) -> np.ndarray:
    """Returns the clip in bad light: dim or glaring, uneven, hazy, and with the noise of a cheap sensor."""
    height, width = clip.shape[1:3]
    # Shade and sun fall across a person in broad patches, so a coarse grid of gains is stretched over the crop.
    coarse = (2 ** random.uniform(-0.9, 0.6) * 2 ** random.normal(0, 0.25, (3, 2))).astype(np.float32)
    gains = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BILINEAR))
    crosstalk = (np.eye(3) + random.normal(0, 0.04, (3, 3))).astype(np.float32)
    pixels = (clip.astype(np.float32) / 255) @ crosstalk * gains[..., None]
    pixels += random.uniform(0, 0.25) * (random.uniform(0.3, 0.9) - pixels)
    return _to_bytes(pixels + random.uniform(0, 0.025) * random.standard_normal(pixels.shape, np.float32))


def degrade(clip: np.ndarray, random: Generator) -> np.ndarray:
    """Returns the clip at a lower resolution, which also blurs it, and after JPEG."""
    height, width = clip.shape[1:3]
    scale, quality = random.uniform(0.3, 0.9), int(random.integers(35, 90))
    frames = []
    for frame in clip:
        small = resize(frame, (round(scale * height), round(scale * width)))
        Image.fromarray(small).save(encoded := BytesIO(), "JPEG", quality=quality)
        frames.append(resize(np.asarray(Image.open(encoded)), (height, width)))
    return np.stack(frames)


def _to_bytes(pixels: np.ndarray) -> np.ndarray:
    return (255 * pixels.clip(0, 1)).round().astype(np.uint8)
