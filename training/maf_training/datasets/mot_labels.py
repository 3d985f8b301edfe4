"""MOTChallenge label files, read as `reid-pipeline evaluate` reads them."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from reid_pipeline.boxfiles.read import read_boxes
from reid_pipeline.tracking.ids import UNTRACKED


class Label(NamedTuple):
    person: int
    left: float
    top: float
    width: float
    height: float


def read_labels(path: Path) -> dict[int, list[Label]]:
    """Returns the boxes of the people who count and have an id, by frame number."""
    boxes = read_boxes(path)
    people = boxes.select(boxes.counts & (boxes.ids != UNTRACKED))
    labels = defaultdict(list)
    for frame, person, xywh in zip(people.frames.tolist(), people.ids.tolist(), people.xywh.tolist(), strict=True):
        labels[int(frame)].append(Label(person, *xywh))
    return dict(labels)
