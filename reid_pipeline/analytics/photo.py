"""Users' pictures: reading one safely, and embedding a photo with the weights of a run."""

import re
import threading
import warnings
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from maf_core import InputError
from reid_pipeline.config import ModelConfig
from reid_pipeline.embedding import Embedder, find_embedder

MAX_PHOTO_BYTES = 20_000_000
MAX_PIXELS = 64_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")

Box = tuple[int, int, int, int]
_one_at_a_time = threading.Lock()  # a photo can take hundreds of megabytes


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_PHOTO_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a picture") from None
    if len(data) > MAX_PHOTO_BYTES:
        raise InputError(f"{path}: is over {MAX_PHOTO_BYTES // 10**6} MB; scale it down")
    return data


def parse_box(text: str | None) -> Box | None:
    if text is None:
        return None
    if not re.fullmatch(r" *\d{1,6}( *, *\d{1,6}){3} *", text):
        raise InputError("box: should be whole pixels of the photo, as left,top,right,bottom")
    left, top, right, bottom = map(int, text.split(","))
    return left, top, right, bottom


def read_picture(data: bytes, name: str) -> Image.Image:
    """Upright RGB, with white behind what is transparent."""
    too_large = InputError(f"{name}: has over {MAX_PIXELS // 10**6} megapixels; scale it down")
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image.Image = Image.open(BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise too_large
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):  # converting would clip it
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ImportError):  # once imported, ultralytics has Pillow try a plugin that we lack
        raise InputError(f"{name}: is not a whole JPEG, PNG, WebP, BMP, GIF or TIFF picture; save it as one") from None


def embed_photo(data: bytes, name: str, box: Box | None, model: ModelConfig, fingerprint: str) -> np.ndarray:
    """The photo, or the box in it, shows one person from head to foot."""
    with _one_at_a_time:
        photo = read_picture(data, name)
        if box and not (0 <= box[0] < box[2] <= photo.width and 0 <= box[1] < box[3] <= photo.height):
            raise InputError(
                f"{name}: the box is not inside its {photo.width} by {photo.height} pixels; give left,top,right,bottom"
            )
        return _embedder(model, fingerprint).embed_tracklets([[np.asarray(photo.crop(box))]])[0]


@cache
def _embedder(model: ModelConfig, fingerprint: str) -> Embedder:
    if (found := find_embedder(model)).fingerprint != fingerprint:
        raise InputError(
            "these results were made with other weights, so a photo cannot be compared with them; "
            "name those weights with --set model.weights=FILE or model.plugin=NAME, move the results with "
            "`reid-pipeline reembed`, or search by a sighting"
        )
    return found.load()
