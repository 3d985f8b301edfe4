"""Crops in the `folder` layout that `maf` trains on, with a note of where their labels came from."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from maf_core import InputError
from reid_pipeline.results.folder import write_lines
from reid_pipeline.tracking.thumbnails import as_jpeg
from reid_pipeline.types import Track

FORMAT_VERSION = 1
NOTE = "dataset.json"


class Tracklet(NamedTuple):
    identity: int
    track: Track
    crops: list[bytes]  # JPEG, in order of time


def check_empty(output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output}: is not an empty folder; give another --output, or delete it")


def write_dataset(output: Path, tracklets: Iterable[Tracklet], fingerprint: str) -> None:
    """The note comes first and is completed last, so that a killed export is never taken for a whole one."""
    check_empty(output)
    note = {"version": FORMAT_VERSION, "labels": "model-labelled", "weights": fingerprint}
    try:
        output.mkdir(parents=True, exist_ok=True)
        write_lines(output / NOTE, [json.dumps(note | {"complete": False})])
        for identity, (camera, startup, number), crops in tracklets:
            (folder := output / str(identity) / camera / f"{startup}-{number}").mkdir(parents=True)
            for frame, crop in enumerate(crops, start=1):
                (folder / f"{frame}.jpg").write_bytes(as_jpeg(crop))
        write_lines(output / NOTE, [json.dumps(note | {"complete": True})])
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror}); give another --output") from None
