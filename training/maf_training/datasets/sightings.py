"""Retrieval between the short sightings of a labelled scene, which is what the pipeline asks of the weights."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from maf_core.config import CLIP_FRAMES
from maf_training.datasets.mot import read_tracks
from maf_training.datasets.types import Dataset, Tracklet, Trial, camera_pairs

SIGHTING_S = 2.0
USUAL_FRAMES_PER_S = 25  # for a folder of frames, which tells no rate
COVERED_SHARE = 0.3  # of a sighting's boxes, on average


def read_sightings(root: Path) -> Dataset:
    """Returns a test in which each camera's sightings query each other camera's."""
    return Dataset(str(root), [], camera_pairs([sighting for sighting, _ in _sightings(root)]))


def read_covered_sightings(root: Path) -> Dataset:
    """Returns a test in which sightings that other people cover query the clear ones of each other camera."""
    covered = dict(_sightings(root))
    trials = [
        Trial(
            [query for query in pair.queries if covered[query] >= COVERED_SHARE],
            [entry for entry in pair.gallery if covered[entry] < COVERED_SHARE],
        )
        for pair in camera_pairs(list(covered))
    ]
    return Dataset(str(root), [], [trial for trial in trials if trial.has_matches])


def _sightings(root: Path) -> Iterator[tuple[Tracklet, float]]:
    """Yields one clip for every `SIGHTING_S` of each track, with the share of it that is covered."""
    for track in read_tracks(root):
        length = SIGHTING_S * (track.frames_per_s or USUAL_FRAMES_PER_S)
        for _, group in groupby(track.crops, key=lambda crop: (crop.frame - 1) // length):
            if len(crops := list(group)) >= max(length / 2, CLIP_FRAMES):
                clip = [crops[index] for index in np.linspace(0, len(crops) - 1, CLIP_FRAMES).round().astype(int)]
                yield track.tracklet(clip), float(np.mean([crop.covered for crop in clip]))
