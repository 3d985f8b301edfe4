"""Users' own crops: <person>/<camera>/<tracklet>/<frame>.jpg."""

from itertools import permutations
from pathlib import Path

from maf_training.datasets.types import Dataset, Tracklet, Trial


def read_folder(root: Path) -> Dataset:
    """Every tracklet can be trained on. As a test, each camera queries each other one."""
    tracklets = [
        Tracklet(folder.parts[-3], folder.parts[-2], tuple(sorted(folder.glob("*.jpg"))))
        for folder in sorted(root.glob("*/*/*"))
    ]
    cameras = sorted({tracklet.camera for tracklet in tracklets})
    seen_by = [[tracklet for tracklet in tracklets if tracklet.camera == camera] for camera in cameras]
    return Dataset(str(root), tracklets, [Trial(*pair) for pair in permutations(seen_by, 2)])
