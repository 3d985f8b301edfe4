"""Users' own footage, with MOTChallenge labels."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

import av
from PIL import Image

from maf_training.datasets.files import LayoutError, listing, some_pictures
from maf_training.datasets.mot_labels import Label, read_labels
from maf_training.datasets.types import Dataset, Tracklet, camera_pairs, read_picture

LAYOUT = """\
<camera>.mp4       or another video; or, as MOTChallenge has it, img1/<frame>.jpg with gt/gt.txt
gt/<camera>.txt    rows of frame,id,left,top,width,height; frames from 1, ids shared by the cameras"""

VIDEO_SUFFIXES = {".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts", ".webm", ".wmv"}
MIN_HEIGHT_PX = 48

Frames = Iterator[Callable[[], Image.Image]]
"""Each frame is converted only if it is called for."""


def read_mot(root: Path) -> Dataset:
    """One tracklet for each person and camera. As a test, each camera queries each other one."""
    tracklets = []
    for path in listing(root / "gt"):
        if path.suffix.lower() == ".txt" and path.name != "labels.txt":  # CVAT lists its class names there
            tracklets += _cut_out(_frames(root, path.stem), read_labels(path), path.stem)
    if not tracklets:
        raise LayoutError(f"gt/ labels no person who is at least {MIN_HEIGHT_PX} pixels tall")
    return Dataset(str(root), tracklets, camera_pairs(tracklets))


def _frames(root: Path, camera: str) -> Frames:
    for path in listing(root):
        if path.stem == camera and path.suffix.lower() in VIDEO_SUFFIXES:
            return _decode(path)
    if camera == "gt" and (root / "img1").is_dir():
        return (partial(_open, path) for path in some_pictures(root / "img1"))
    raise LayoutError(f"gt/{camera}.txt has no video named {camera}")


def _decode(video: Path) -> Frames:
    try:
        with av.open(str(video)) as container:
            yield from (frame.to_image for frame in container.decode(video=0))
    except (av.FFmpegError, IndexError):
        raise LayoutError(f"{video.name} cannot be decoded as a video") from None


def _open(path: Path) -> Image.Image:
    return Image.fromarray(read_picture(path))


def _cut_out(frames: Frames, labels: dict[int, list[Label]], camera: str) -> list[Tracklet]:
    crops: dict[int, list[bytes]] = defaultdict(list)
    for number in range(1, max(labels, default=0) + 1):
        if (frame := next(frames, None)) is None:
            raise LayoutError(f"gt/{camera}.txt labels frame {max(labels)}, but its footage has {number - 1} frames")
        if number not in labels:
            continue
        image = frame()
        for person, left, top, width, height in labels[number]:
            box = max(left, 0), max(top, 0), min(left + width, image.width), min(top + height, image.height)
            if box[3] - box[1] >= MIN_HEIGHT_PX and box[2] - box[0] >= max(width / 2, 2):
                image.crop(box).save(encoded := BytesIO(), "JPEG", quality=95)
                crops[person].append(encoded.getvalue())
    return [Tracklet(str(person), camera, tuple(frames)) for person, frames in sorted(crops.items())]
