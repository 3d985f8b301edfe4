"""Market-1501 (Zheng et al., 2015)."""

import re
from itertools import groupby
from pathlib import Path

from maf_training.datasets.files import LayoutError, locate, some_pictures
from maf_training.datasets.types import Dataset, Tracklet, Trial

LAYOUT = """\
bounding_box_train/0002_c1s1_000451_03.jpg    <person>_c<camera>s<sequence>_<frame>_<box>.jpg
bounding_box_test/
query/"""

POPULATION = "market"
JUNK = "-1"


def read_market(root: Path) -> Dataset:
    train, queries, gallery = (
        [Tracklet(person, camera, (path,)) for (person, camera, _), path in _named(root, folder)]
        for folder in ("bounding_box_train", "query", "bounding_box_test")
    )
    return Dataset(POPULATION, train, [Trial(queries, gallery)])


def read_market_clips(root: Path) -> Dataset:
    """The training images of one person, camera and sequence, in frame order, as sparse tracklets."""
    tracklets = [
        Tracklet(person, camera, tuple(path for _, path in frames))
        for (person, camera, _), frames in groupby(_named(root, "bounding_box_train"), key=lambda entry: entry[0])
    ]
    return Dataset(POPULATION, [tracklet for tracklet in tracklets if len(tracklet.frames) > 1], [])


def _named(root: Path, folder: str) -> list[tuple[tuple[str, ...], Path]]:
    """Each picture but the junk, after its person, camera and sequence."""
    named = []
    for path in some_pictures(locate(root, folder)):
        if not (name := re.match(r"(-?\d+)_(c\d+)([^_]*)", path.name)):
            raise LayoutError(f"the name of {folder}/{path.name} does not start with <person>_c<camera>")
        if name[1] != JUNK:
            named.append((name.groups(), path))
    return named
