"""Crops as they are stored. They are the largest part of the results."""

from io import BytesIO

import numpy as np
from PIL import Image

from maf_core import InputError

STORED_CROP_PX = 160
QUALITY = 75  # a JPEG of this size would serve `reembed` far worse
EFFORT = 2  # of 6; more takes longer and saves little


def thumbnail(pixels: np.ndarray) -> bytes:
    """Returns a WebP file."""
    image = Image.fromarray(pixels)
    image.thumbnail((STORED_CROP_PX, STORED_CROP_PX))
    image.save(encoded := BytesIO(), "WEBP", quality=QUALITY, method=EFFORT)
    return encoded.getvalue()


def pixels_of(crop: bytes) -> np.ndarray:
    try:
        return np.asarray(Image.open(BytesIO(crop)).convert("RGB"))
    except OSError:
        raise InputError("a stored crop is not a picture, so the results are damaged; restore them") from None


def as_jpeg(crop: bytes) -> bytes:
    """Returns a stored crop as other programs get it. Those of format 1 are JPEGs already."""
    if not crop.startswith(b"RIFF"):
        return crop
    Image.fromarray(pixels_of(crop)).save(encoded := BytesIO(), "JPEG", quality=92)
    return encoded.getvalue()
