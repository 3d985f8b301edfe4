"""Users' own crops."""

from pathlib import Path

from maf_training.datasets.files import LayoutError, pictures, subfolders
from maf_training.datasets.types import Dataset, Tracklet, camera_pairs

LAYOUT = "<person>/<camera>/<tracklet>/<frame>.jpg    or .png; frames in the order of their numbers"


def read_folder(root: Path) -> Dataset:
    """Every tracklet can be trained on. As a test, each camera queries each other one."""
    tracklets = []
    for person in subfolders(root):
        for camera in subfolders(person):
            if loose := pictures(camera):
                raise LayoutError(f"{loose[0].relative_to(root)} is not inside a tracklet's folder")
            tracks = filter(None, map(pictures, subfolders(camera)))
            tracklets += [Tracklet(person.name, camera.name, frames) for frames in tracks]
    if not tracklets:
        raise LayoutError("no pictures lie three folders deep")
    return Dataset(str(root), tracklets, camera_pairs(tracklets))
