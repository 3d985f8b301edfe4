"""Crops as they are stored."""

from io import BytesIO

import numpy as np
from PIL import Image

STORED_CROP_PX = 160


def thumbnail(pixels: np.ndarray) -> bytes:
    image = Image.fromarray(pixels)
    image.thumbnail((STORED_CROP_PX, STORED_CROP_PX))
    image.save(encoded := BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()
