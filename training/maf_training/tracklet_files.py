"""Pictures and folders from the command line, as tracklets. Their `person` is their path."""

from collections.abc import Iterator
from pathlib import Path

from maf_core import InputError
from maf_training.datasets.files import pictures, subfolders
from maf_training.datasets.types import Tracklet


def tracklet_at(path: Path) -> Tracklet:
    """A picture, or a folder of one person's frames."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not (frames := pictures(path) if path.is_dir() else (path,)):
        raise InputError(f"{path}: holds no pictures; give a picture, or a folder of one person's frames")
    return Tracklet(str(path), "", frames)


def gallery_at(folder: Path) -> list[Tracklet]:
    """Each picture in the folder itself, and each folder of frames at any depth below it."""
    if not folder.is_dir() or not (gallery := [*map(tracklet_at, pictures(folder)), *_tracklets_below(folder)]):
        raise InputError(f"{folder}: no pictures there; a gallery is a folder of pictures, or of tracklets' folders")
    return gallery


def _tracklets_below(folder: Path) -> Iterator[Tracklet]:
    for inner in subfolders(folder):
        if frames := pictures(inner):
            yield Tracklet(str(inner), "", frames)
        yield from _tracklets_below(inner)
