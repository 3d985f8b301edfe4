"""Readers for the published layouts and for users' own data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent

from maf_core import InputError
from maf_training.datasets import folder, lsvid, market, mars, mot, occluded, sightings, two_cameras
from maf_training.datasets.files import LayoutError
from maf_training.datasets.types import Dataset


@dataclass(frozen=True)
class Format:
    read: Callable[[Path], Dataset]
    layout: str
    has_splits: bool = False  # each trial tests other people, and trains on the rest


FORMATS = {
    "market1501": Format(market.read_market, market.LAYOUT),
    "market1501-clips": Format(market.read_market_clips, market.LAYOUT),
    "mars": Format(mars.read_mars, mars.LAYOUT),
    "ls-vid": Format(lsvid.read_lsvid, lsvid.LAYOUT),
    "ilids-vid": Format(two_cameras.read_ilids_vid, two_cameras.ILIDS_VID_LAYOUT, has_splits=True),
    "prid2011": Format(two_cameras.read_prid, two_cameras.PRID_LAYOUT, has_splits=True),
    "occluded-reid": Format(occluded.read_occluded_reid, occluded.OCCLUDED_REID_LAYOUT),
    "partial-reid": Format(occluded.read_partial_reid, occluded.PARTIAL_REID_LAYOUT),
    "partial-reid-cropped": Format(occluded.read_partial_reid_cropped, occluded.PARTIAL_REID_LAYOUT),
    "partial-ilids": Format(occluded.read_partial_ilids, occluded.PARTIAL_ILIDS_LAYOUT),
    "folder": Format(folder.read_folder, folder.LAYOUT),
    "mot": Format(mot.read_mot, mot.LAYOUT),
    "mot-sightings": Format(sightings.read_sightings, mot.LAYOUT),
    "mot-covered": Format(sightings.read_covered_sightings, mot.LAYOUT),
}


def find_format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f'unknown dataset format "{name}"; use one of {", ".join(FORMATS)}')
    return FORMATS[name]


def read_dataset(name: str, root: Path, split: int | None = None) -> Dataset:
    """Read a folder in the named format. With no `split` chosen, a protocol's splits are all tests."""
    format = find_format(name)
    try:
        if not root.is_dir():
            raise LayoutError("no such folder")
        dataset = format.read(root)
    except LayoutError as error:
        raise InputError(f"{root}: {error}. The {name} layout is:\n{indent(format.layout, '  ')}") from None
    if not format.has_splits:
        return dataset
    if split is None:
        return replace(dataset, train=[])
    if split >= len(dataset.trials):
        raise InputError(f"{root}: has no split {split}; choose one from 0 to {len(dataset.trials) - 1}")
    trial = dataset.trials[split]
    tested = trial.people
    return replace(dataset, train=[t for t in dataset.train if t.person not in tested], trials=[trial])
