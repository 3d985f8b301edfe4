"""An overview of the results' cameras."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reid_pipeline.addresses import is_live
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.config import CameraConfig
from reid_pipeline.health import CameraHealth

SILENT_S = 10.0  # a live camera with no observation for longer is down
HOOK = "hook://"  # the source of a camera whose frames another program gives to the identity hook


@dataclass(frozen=True)
class Health:
    camera: str
    state: Literal["recorded", "damaged", "connecting", "up", "down", "idle"]
    problem: str | None
    start_s: float | None  # of what the results hold
    end_s: float | None
    frames: int | None = None
    delay_s: float | None = None  # these are known only to the process that runs the camera
    dropped: int | None = None
    connections: int | None = None


def health(reader: Reader, running: Sequence[CameraHealth] = ()) -> list[Health]:
    """A camera that another process runs is judged by its newest observation."""
    own = {camera.camera: camera for camera in running}
    return [_health(reader, camera, own.get(camera.id)) for camera in reader.config.cameras]


def is_watched(reader: Reader) -> bool:
    """Returns whether the site has a present to show. Results that the hook no longer feeds are like recordings."""
    is_fed = _is_recent(reader.extent())
    return reader.meta("live", False) and (is_fed or any(map(_is_stream, reader.config.cameras)))


def is_silent(reader: Reader, camera: str, running: Sequence[CameraHealth] = ()) -> bool:
    """Returns whether a live camera sends nothing, so that whom it saw last is no longer here."""
    own = next((health for health in running if health.camera == camera), None)
    if own and own.state != "up":
        return True
    return (_is_stream(reader.camera(camera)) or is_watched(reader)) and not _is_recent(reader.extent(camera))


def _is_stream(camera: CameraConfig) -> bool:
    return is_live(camera.source) and camera.source != HOOK


def _is_recent(extent: Period | None) -> bool:
    return extent is not None and time.time() - extent.end_s < SILENT_S


def _health(reader: Reader, camera: CameraConfig, own: CameraHealth | None) -> Health:
    extent = reader.extent(camera.id)
    start_s, end_s = (extent.start_s, extent.end_s) if extent else (None, None)
    if own:
        return Health(
            camera.id, own.state, own.problem, start_s, end_s, own.frames, own.delay_s, own.dropped, own.connections
        )
    if _is_stream(camera):
        return Health(camera.id, "up" if _is_recent(extent) else "down", None, start_s, end_s)
    if reader.meta("live"):
        return Health(camera.id, "up" if _is_recent(extent) else "idle", None, start_s, end_s)
    query = "SELECT max(problem), sum(frames) FROM sources WHERE camera = ?"
    problem, frames = reader.db.execute(query, [camera.id]).fetchone()
    return Health(camera.id, "damaged" if problem else "recorded", problem, start_s, end_s, frames)
