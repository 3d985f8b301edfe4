"""The one picture size in whose pixels a camera's boxes are kept, whatever sizes its pictures come in."""

import sqlite3
from dataclasses import asdict, dataclass

from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.video.pixels import size_like

KEY = "coordinates"


@dataclass(frozen=True)
class Coordinates:
    """Version 0.1 had none. It kept boxes in each picture's own pixels, and no box inside `ignore`."""

    width: int
    height: int
    older: tuple[int, ...] = ()  # the start-ups that version 0.1 read
    drawn_for: tuple[str, ...] = ()  # of a live camera: digests of its source and of the config's pixels


def read_coordinates(db: sqlite3.Connection, camera: str, startup: int | None = None) -> Coordinates | None:
    """Returns a camera's coordinates, or None if it has none or this start-up is older than they are."""
    kept = read_meta(db, KEY, {}).get(camera)
    if kept is None or startup in kept["older"]:
        return None
    return Coordinates(kept["width"], kept["height"], tuple(kept["older"]), tuple(kept["drawn_for"]))


def write_coordinates(db: sqlite3.Connection, cameras: dict[str, Coordinates]) -> None:
    with db:
        write_meta(db, **{KEY: read_meta(db, KEY, {}) | {camera: asdict(own) for camera, own in cameras.items()}})


def stored_size(coordinates: Coordinates | None, width: int, height: int) -> tuple[int, int]:
    """Returns the size in whose pixels the boxes of a picture with this width and height are kept."""
    return size_like((coordinates.width, coordinates.height), width, height) if coordinates else (width, height)
