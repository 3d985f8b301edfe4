"""Market-1501 (Zheng et al., 2015)."""

from itertools import groupby
from pathlib import Path

from maf_training.datasets.types import Dataset, Tracklet, Trial

JUNK = "-1"


def read_market(root: Path) -> Dataset:
    trial = Trial(_images(root / "query"), _images(root / "bounding_box_test"))
    return Dataset("market", _images(root / "bounding_box_train"), [trial])


def read_market_clips(root: Path) -> Dataset:
    """The training images of one person, camera and sequence, in frame order, as sparse tracklets."""
    tracklets = []
    paths = sorted((root / "bounding_box_train").glob("*.jpg"))
    for (person, sequence), frames in groupby(paths, key=lambda path: path.name.split("_")[:2]):
        tracklets.append(Tracklet(person, sequence[:2], tuple(frames)))
    return Dataset("market", [tracklet for tracklet in tracklets if len(tracklet.frames) > 1], [])


def _images(folder: Path) -> list[Tracklet]:
    named = ((path, *path.name.split("_")[:2]) for path in sorted(folder.glob("*.jpg")))
    return [Tracklet(person, sequence[:2], (path,)) for path, person, sequence in named if person != JUNK]
