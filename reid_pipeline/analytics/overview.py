"""An overview of the results' cameras."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reid_pipeline.addresses import is_live
from reid_pipeline.analytics.reader import Reader
from reid_pipeline.config import CameraConfig
from reid_pipeline.health import CameraHealth

SILENT_S = 10.0  # a live camera with no observation for longer is down


@dataclass(frozen=True)
class Health:
    camera: str
    state: Literal["recorded", "damaged", "connecting", "up", "down"]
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


def is_silent(reader: Reader, camera: CameraConfig) -> bool:
    """Whether it is live and has sent nothing lately, so that whom it saw last is no longer here."""
    extent = reader.extent(camera.id)
    return is_live(camera.source) and not (extent and time.time() - extent.end_s < SILENT_S)


def _health(reader: Reader, camera: CameraConfig, own: CameraHealth | None) -> Health:
    extent = reader.extent(camera.id)
    start_s, end_s = (extent.start_s, extent.end_s) if extent else (None, None)
    if own:
        return Health(
            camera.id, own.state, own.problem, start_s, end_s, own.frames, own.delay_s, own.dropped, own.connections
        )
    if is_live(camera.source):
        return Health(camera.id, "down" if is_silent(reader, camera) else "up", None, start_s, end_s)
    query = "SELECT max(problem), sum(frames) FROM sources WHERE camera = ?"
    problem, frames = reader.db.execute(query, [camera.id]).fetchone()
    return Health(camera.id, "damaged" if problem else "recorded", problem, start_s, end_s, frames)
