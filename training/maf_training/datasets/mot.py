"""Users' own footage, with MOTChallenge labels."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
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


class Crop(NamedTuple):
    frame: int
    jpeg: bytes
    covered: float  # the share of its box that lies behind the box of somebody nearer


class Track(NamedTuple):
    person: str
    camera: str
    frames_per_s: float | None
    crops: list[Crop]

    def tracklet(self, crops: list[Crop]) -> Tracklet:
        return Tracklet(self.person, self.camera, tuple(crop.jpeg for crop in crops), self.frames_per_s)


def read_mot(root: Path) -> Dataset:
    """One tracklet for each person and camera. As a test, each camera queries each other one."""
    tracklets = [track.tracklet(track.crops) for track in read_tracks(root)]
    return Dataset(str(root), tracklets, camera_pairs(tracklets))


def read_tracks(root: Path) -> list[Track]:
    """Returns all the crops of each person in each camera."""
    tracks = []
    for path in listing(root / "gt"):
        if path.suffix.lower() == ".txt" and path.name != "labels.txt":  # CVAT lists its class names there
            frames, frames_per_s = _frames(root, path.stem)
            people = _cut_out(frames, read_labels(path), path.stem)
            tracks += [Track(str(person), path.stem, frames_per_s, crops) for person, crops in sorted(people.items())]
    if not tracks:
        raise LayoutError(f"gt/ labels no person who is at least {MIN_HEIGHT_PX} pixels tall")
    return tracks


def _frames(root: Path, camera: str) -> tuple[Frames, float | None]:
    for path in listing(root):
        if path.stem == camera and path.suffix.lower() in VIDEO_SUFFIXES:
            return _decode(path), _frame_rate(path)
    if camera == "gt" and (root / "img1").is_dir():
        return (partial(_open, path) for path in some_pictures(root / "img1")), None
    raise LayoutError(f"gt/{camera}.txt has no video named {camera}")


def _decode(video: Path) -> Frames:
    with _opened(video) as container:
        yield from (frame.to_image for frame in container.decode(video=0))


def _frame_rate(video: Path) -> float | None:
    with _opened(video) as container:
        return float(container.streams.video[0].guessed_rate or 0) or None


@contextmanager
def _opened(video: Path) -> Iterator[InputContainer]:
    try:
        with av.open(str(video)) as container:
            yield container
    except (av.FFmpegError, IndexError):
        raise LayoutError(f"{video.name} cannot be decoded as a video") from None


def _open(path: Path) -> Image.Image:
    return Image.fromarray(read_picture(path))


def _cut_out(frames: Frames, labels: dict[int, list[Label]], camera: str) -> dict[int, list[Crop]]:
    crops: dict[int, list[Crop]] = defaultdict(list)
    for number in range(1, max(labels, default=0) + 1):
        if (frame := next(frames, None)) is None:
            raise LayoutError(f"gt/{camera}.txt labels frame {max(labels)}, but its footage has {number - 1} frames")
        if number not in labels:
            continue
        image = frame()
        for label in labels[number]:
            person, left, top, width, height = label
            box = max(left, 0), max(top, 0), min(left + width, image.width), min(top + height, image.height)
            if box[3] - box[1] >= MIN_HEIGHT_PX and box[2] - box[0] >= max(width / 2, 2):
                image.crop(box).save(encoded := BytesIO(), "JPEG", quality=95)
                crops[person].append(Crop(number, encoded.getvalue(), _covered(label, labels[number])))
    return crops


def _covered(label: Label, everybody: list[Label]) -> float:
    """Returns the largest share of a box that one other box hides. Whoever's feet are lower is nearer."""
    shares = [0.0]
    for other in everybody:
        if other.top + other.height > label.top + label.height:
            width = min(label.left + label.width, other.left + other.width) - max(label.left, other.left)
            height = label.top + label.height - max(label.top, other.top)
            shares.append(max(width, 0) * max(height, 0) / (label.width * label.height))
    return max(shares)
