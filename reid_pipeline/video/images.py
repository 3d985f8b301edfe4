"""A folder of images as one video."""

import re
from collections.abc import Iterable
from fractions import Fraction
from io import BytesIO
from pathlib import Path

from maf_core import InputError

KINDS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WebP",
}
USUAL_RATE_FPS = 25  # for footage that states none


def in_order(files: Iterable[Path]) -> list[Path]:
    """With 2 before 10."""
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def is_image(path: Path) -> bool:
    return path.suffix.lower() in KINDS and not path.name.startswith(".")


def images_in(folder: Path) -> list[Path]:
    return in_order(filter(is_image, folder.iterdir()))


def playlist(folder: Path) -> BytesIO:
    """For FFmpeg's concat demuxer, which gives the images timestamps and can seek among them."""
    images, rate = images_in(folder.resolve()), _rate(folder)
    if len(kinds := sorted({KINDS[image.suffix.lower()] for image in images})) > 1:
        raise InputError(f"{folder}: holds both {kinds[0]} and {kinds[1]} images; keep only the frames there")
    lines = ["ffconcat version 1.0"]
    for number, image in enumerate(images):
        if re.search(r"[\r\n]", name := str(image)):
            raise InputError(f"{folder}: has a line break in a name; rename it")
        step_us = round(1e6 * (number + 1) / rate) - round(1e6 * number / rate)
        quoted = name.replace("'", r"'\''")
        lines += (
            f"file 'file:{quoted}'",
            f"option framerate {rate}",
            "option pattern_type none",
            f"duration {step_us}us",
        )
    return BytesIO("\n".join(lines).encode(errors="surrogateescape"))


def _rate(folder: Path) -> Fraction:
    """A MOTChallenge sequence states it, beside its img1."""
    info = folder.parent / "seqinfo.ini"
    stated = info.is_file() and re.search(rb"^frameRate *= *([1-9]\d{0,2}(\.\d+)?)", info.read_bytes(), re.MULTILINE)
    return Fraction(stated[1].decode()) if stated else Fraction(USUAL_RATE_FPS)
