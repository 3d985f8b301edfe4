"""A camera's picture at one moment, and who is in it."""

import base64
import threading
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from maf_core import InputError
from reid_pipeline.addresses import is_live
from reid_pipeline.analytics.floor import on_floor
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.recorder import recorder_link
from reid_pipeline.analytics.seek import Seeker
from reid_pipeline.health import Snapshot
from reid_pipeline.results.annotate import hide
from reid_pipeline.results.coordinates import read_coordinates, stored_size
from reid_pipeline.results.hiding import Whereabouts
from reid_pipeline.types import NO_TRACK, Frame
from reid_pipeline.video.pixels import resized
from reid_pipeline.video.segments import size_of

LARGEST_PICTURE_PX = 1280
NEAR_S = 1.1  # a track's boxes are no further apart
EDGE_S = 0.1  # how long a box is shown before its track begins, and after it ends
NEXT_FOOTAGE = """
SELECT min(max(start_s, (SELECT min(time_s) FROM observations WHERE source = sources.id AND time_s > ?2) - 1))
FROM sources WHERE camera = ?1
"""


@dataclass(frozen=True)
class Figure:
    identity: int | None  # None until the track has one
    xyxy: list[float]  # pixels of the source
    floor_m: list[float] | None


@dataclass(frozen=True)
class View:
    time_s: float
    figures: list[Figure]
    width: int | None = None  # of the source
    height: int | None = None
    picture: str | None = None  # a data URL
    problem: str | None = None  # why there is no picture
    playback: str | None = None  # the recorder's URL
    seen: bool = True  # False where there is no footage, so that no figure does not mean nobody
    next_s: float | None = None  # when the footage then goes on


def recorded_view(reader: Reader, camera: str, time_s: float | None, seeker: Seeker) -> View:
    """With no time, the newest moment. The boxes remain where the pictures are gone."""
    if time_s is None:
        time_s = extent.end_s if (extent := reader.extent(camera)) else 0.0
    playback = recorder_link(reader, camera, Period(time_s, time_s + 60))
    # Where files overlap, only one of them was read.
    found = reader.db.execute(
        "SELECT sources.id, startup, path, size, start_s FROM sources CROSS JOIN observations ON source = sources.id "
        "WHERE camera = ?1 AND time_s BETWEEN ?2 - ?3 AND ?2 + 1 + ?3 AND start_s <= ?2 + ?3 "
        "ORDER BY time_s < ?2, time_s LIMIT 1",
        (camera, time_s, EDGE_S),
    ).fetchone()
    if found is None:
        next_s = reader.value(NEXT_FOOTAGE, camera, time_s)
        return replace(unseen_view(reader, camera, time_s, "No footage at this time"), playback=playback, next_s=next_s)
    source, startup, path, size, start_s = found
    near = reader.boxes(source, Period(time_s - NEAR_S, time_s + NEAR_S))
    figures = _figures(reader, camera, source, _interpolated(near, time_s))
    width, height = picture_size(reader, camera) or (None, None)
    blank = View(time_s, figures, width, height, playback=playback)
    if path is None:
        return replace(blank, problem="These results keep no pictures")
    if (file := _find(Path(path), size, reader.camera(camera).source)) is None:
        remedy = "give its new source in cameras.yaml, and serve with --config"
        return replace(blank, problem=f"{Path(path).name} has moved or changed; {remedy}")
    try:
        with seeker.frame(str(file), time_s - start_s, reader.camera(camera).rate_fps) as frame:
            kept_size = stored_size(read_coordinates(reader.db, camera, startup), frame.width, frame.height)
            frame = resized(replace(frame, time_s=start_s + frame.time_s), kept_size)
            # By the frame's own time, which is not the one asked for where frames are far apart.
            people = Whereabouts(reader.db, reader.camera(camera), source, frame.time_s, frame.time_s)
            picture = _picture(reader, frame, people.at(frame))
    except InputError:
        return replace(blank, problem=f"{file.name} is damaged here")
    return View(time_s, figures, frame.width, frame.height, picture, playback=playback)


def unseen_view(reader: Reader, camera: str, time_s: float, problem: str) -> View:
    width, height = picture_size(reader, camera) or (None, None)
    return View(time_s, [], width, height, problem=problem, seen=False)


def picture_size(reader: Reader, camera: str) -> tuple[int, int] | None:
    """Returns the size in whose pixels the camera's boxes and places are. Version 0.1 did not keep it."""
    kept = read_coordinates(reader.db, camera)
    return (kept.width, kept.height) if kept else reader.camera(camera).size


class LiveViews:
    """Safe from any thread. A picture is encoded once, however many ask for it, since the run needs the cores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._newest: dict[str, tuple[Snapshot, str]] = {}

    def view(self, reader: Reader, camera: str, snapshot: Snapshot) -> View:
        frame, boxes = snapshot.frame, snapshot.boxes
        with self._lock:
            if camera not in self._newest or self._newest[camera][0] is not snapshot:
                self._newest[camera] = snapshot, _picture(reader, frame, boxes["xyxy"])
            picture = self._newest[camera][1]
        rows = np.column_stack([boxes["time_s"], boxes["xyxy"], boxes["feet"], boxes["track"]])
        source = reader.source(camera, snapshot.startup)
        figures = _figures(reader, camera, source, rows[boxes["track"] != NO_TRACK]) if source else []
        return View(frame.time_s, figures, frame.width, frame.height, picture)


def _find(path: Path, size: int, source: str) -> Path | None:
    """Returns a recording where the run read it, or else under the source that the config now gives."""
    below = (Path(source, *path.parts[depth:]) for depth in range(1, len(path.parts)))
    moved = [Path(source), *below] if source and not is_live(source) else []
    return next((file for file in [path, *moved] if file.exists() and size_of(file) == size), None)


def _interpolated(boxes: np.ndarray, time_s: float) -> np.ndarray:
    """One row for each track that is there at this moment."""
    rows = []
    for track in np.setdiff1d(boxes[:, 6], [NO_TRACK]):
        own = boxes[boxes[:, 6] == track]
        if own[0, 0] - EDGE_S <= time_s <= own[-1, 0] + EDGE_S:
            rows.append([np.interp(time_s, own[:, 0], column) for column in own.T])
    return np.array(rows).reshape(-1, boxes.shape[1])


def _figures(reader: Reader, camera: str, source: int, boxes: np.ndarray) -> list[Figure]:
    homography, figures = reader.camera(camera).homography, []
    for box in boxes:
        identity = reader.identity_at(source, round(box[6]), box[0])
        if not reader.value("SELECT ? IN fixtures", identity):
            spot = on_floor(homography, box[None])[:, 1:].round(2).ravel().tolist() if homography else None
            figures.append(Figure(identity, box[1:5].round(1).tolist(), spot or None))
    return figures


def _picture(reader: Reader, frame: Frame, people: np.ndarray) -> str:
    scale = min(LARGEST_PICTURE_PX / max(frame.width, frame.height), 1)
    pixels = frame.pixels(round(scale * frame.width), round(scale * frame.height))
    if reader.config.results.blur:
        pixels = hide(pixels, scale * people)
    Image.fromarray(pixels).save(jpeg := BytesIO(), "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
