"""Users' own footage: <camera>.mp4 with MOTChallenge labels in gt/<camera>.txt."""

from collections import defaultdict
from io import BytesIO
from pathlib import Path

import av
import numpy as np

from maf_training.datasets.types import Dataset, Tracklet

MIN_HEIGHT_PX = 48


def read_mot(root: Path) -> Dataset:
    tracklets = []
    for labels in sorted((root / "gt").glob("*.txt")):
        tracklets += _cut_out(next(root.glob(f"{labels.stem}.*")), labels)
    return Dataset(str(root), tracklets, [])


def _cut_out(video: Path, labels: Path) -> list[Tracklet]:
    rows = np.loadtxt(labels, delimiter=",", ndmin=2)
    crops: dict[int, list[bytes]] = defaultdict(list)
    with av.open(video) as container:
        for number, frame in enumerate(container.decode(video=0), start=1):
            image = frame.to_image()
            for _, person, left, top, width, height in rows[rows[:, 0] == number, :6]:
                box = (
                    max(left, 0),
                    max(top, 0),
                    min(left + width, image.width),
                    min(top + height, image.height),
                )
                if box[3] - box[1] >= MIN_HEIGHT_PX and box[2] - box[0] >= width / 2:
                    image.crop(box).save(encoded := BytesIO(), "JPEG", quality=95)
                    crops[int(person)].append(encoded.getvalue())
    return [Tracklet(str(person), labels.stem, tuple(frames)) for person, frames in sorted(crops.items())]
