"""A user's picture in a form that any browser shows, and that is small enough for a tab to keep."""

import base64
import threading
from dataclasses import dataclass
from io import BytesIO

from PIL import Image

from reid_pipeline.analytics.photo import read_picture

LARGEST_BYTES = 1_500_000  # a tab keeps about 5 million characters
LARGEST_PX = 4096
LOSSLESS_PIXELS = 500_000  # a small picture has no detail to spare

_one_at_a_time = threading.Lock()  # a photo can take hundreds of megabytes


@dataclass(frozen=True)
class Preview:
    picture: str  # a data URL
    width: int  # of the upright original
    height: int


def preview(data: bytes) -> Preview:
    with _one_at_a_time:
        image = read_picture(data, "the picture")
        size, kind = image.size, "png" if image.width * image.height <= LOSSLESS_PIXELS else "jpeg"
        image.thumbnail((LARGEST_PX, LARGEST_PX))
    while len(encoded := _encoded(image, kind)) > LARGEST_BYTES:
        image.thumbnail((0.7 * image.width, 0.7 * image.height))
    return Preview(f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}", *size)


def _encoded(image: Image.Image, kind: str) -> bytes:
    image.save(file := BytesIO(), kind, quality=92)
    return file.getvalue()
