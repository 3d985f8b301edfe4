"""Occluded-REID (Zhuo et al., 2018), Partial-REID (Zheng et al., 2015) and Partial-iLIDS: tests only."""

import re
from pathlib import Path

from maf_training.datasets.files import LayoutError, locate, pictures, some_pictures, subfolders
from maf_training.datasets.types import Dataset, Tracklet, Trial

OCCLUDED_REID_LAYOUT = """\
occluded_body_images/001/001_01.tif    or query/; a name starts with the person's number
whole_body_images/001/001_01.tif       or gallery/"""

PARTIAL_REID_LAYOUT = """\
occluded_body_images/001_001.jpg    a name starts with the person's three digits
partial_body_images/
whole_body_images/"""

PARTIAL_ILIDS_LAYOUT = """\
Probe/1.jpg      or query/; a name starts with the person's number
Gallery/1.jpg    or gallery/"""


def read_occluded_reid(root: Path) -> Dataset:
    return _test(locate(root, "occluded_body_images", "query"), locate(root, "whole_body_images", "gallery"))


def read_partial_reid(root: Path) -> Dataset:
    """The occluded pictures are the queries, as in the paper."""
    return _test(locate(root, "occluded_body_images"), locate(root, "whole_body_images"), r"\d{3}")


def read_partial_reid_cropped(root: Path) -> Dataset:
    """The visible parts, cut out, are the queries, as in fast-reid."""
    return _test(locate(root, "partial_body_images"), locate(root, "whole_body_images"), r"\d{3}")


def read_partial_ilids(root: Path) -> Dataset:
    return _test(locate(root, "Probe", "query"), locate(root, "Gallery", "gallery"))


def _test(queries: Path, gallery: Path, person: str = r"\d+") -> Dataset:
    return Dataset(str(queries.parent), [], [Trial(_images(queries, person), _images(gallery, person))])


def _images(folder: Path, person: str) -> list[Tracklet]:
    """There are no camera labels. The folder stands in, so that no match is ignored."""
    nested = [path for inner in subfolders(folder) for path in pictures(inner)]
    tracklets = []
    for path in nested or some_pictures(folder):
        if not (number := re.match(person, path.name)):
            raise LayoutError(f"the name of {path.relative_to(folder.parent)} does not start with a person's number")
        tracklets.append(Tracklet(str(int(number[0])), folder.name, (path,)))
    return tracklets
