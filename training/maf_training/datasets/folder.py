"""Users' own crops."""

import json
from pathlib import Path

from maf_core import InputError
from maf_training.datasets.files import LayoutError, pictures, subfolders
from maf_training.datasets.types import Dataset, Tracklet, camera_pairs

LAYOUT = "<person>/<camera>/<tracklet>/<frame>.jpg    or .png; frames in the order of their numbers"

NOTE = "dataset.json"  # which `reid-pipeline export-dataset` leaves
NOTE_VERSION = 1


def read_folder(root: Path) -> Dataset:
    """Every tracklet can be trained on. As a test, each camera queries each other one."""
    is_model_labelled, tracklets = _is_export(root), []
    for person in subfolders(root):
        for camera in subfolders(person):
            if loose := pictures(camera):
                raise LayoutError(f"{loose[0].relative_to(root)} is not inside a tracklet's folder")
            tracks = filter(None, map(pictures, subfolders(camera)))
            tracklets += [Tracklet(person.name, camera.name, frames) for frames in tracks]
    if not tracklets:
        raise LayoutError("no pictures lie three folders deep")
    return Dataset(str(root), tracklets, camera_pairs(tracklets), is_model_labelled)


def _is_export(root: Path) -> bool:
    """A file of that name that is not our note is passed over, like any other."""
    try:
        note = json.loads((root / NOTE).read_bytes())
    except (OSError, ValueError):
        return False
    if not isinstance(note, dict) or note.get("labels") != "model-labelled":
        return False
    if note.get("version") != NOTE_VERSION:
        raise InputError(f"{root}: its format, {note.get('version')}, is not one that this release reads; upgrade")
    if not note.get("complete"):
        raise InputError(f"{root}: its export did not finish; delete it, and export again")
    return True
