"""Keeping a live camera's picture size from one run to the next, so that the config's pixels keep their meaning."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from maf_core import InputError
from reid_pipeline.addresses import without_login
from reid_pipeline.config import CameraConfig
from reid_pipeline.health import CameraHealth
from reid_pipeline.results.coordinates import Coordinates, read_coordinates, write_coordinates
from reid_pipeline.results.folder import DATABASE, open_results
from reid_pipeline.sqlite import connect

POLL_S = 1.0


def with_earlier_sizes(output: Path, cameras: Sequence[CameraConfig]) -> tuple[CameraConfig, ...]:
    """Returns the cameras, each with the size that it had in these results unless the config gives one.

    A camera starts afresh if both its source and its pixels in the config have changed, since they were drawn anew.
    """
    with closing(open_results(output)) as database:
        earlier = [read_coordinates(database.connection, camera.id) for camera in cameras]
    return tuple(
        camera.model_copy(update={"size": (kept.width, kept.height)})
        if kept and not camera.size and set(kept.drawn_for) & set(_drawn_for(camera))
        else camera
        for camera, kept in zip(cameras, earlier, strict=True)
    )


@contextmanager
def noting_sizes(
    output: Path, cameras: Sequence[CameraConfig], health: Callable[[], list[CameraHealth]]
) -> Iterator[None]:
    """Writes each camera's size into the results, once it has one."""
    waiting, ending = {camera.id: camera for camera in cameras}, threading.Event()

    def note() -> None:
        sizes = {each.camera: each.size for each in health() if each.size and each.camera in waiting}
        if sizes:
            with closing(connect(output / DATABASE)) as db:
                new = {name: Coordinates(*size, drawn_for=_drawn_for(waiting[name])) for name, size in sizes.items()}
                write_coordinates(db, new)
            for name in sizes:
                del waiting[name]

    def work() -> None:
        is_last = False
        while waiting and not is_last:
            is_last = ending.wait(POLL_S)
            with suppress(sqlite3.OperationalError, InputError):  # the run reports a full disk, and a busy one passes
                note()

    (thread := threading.Thread(target=work, name="sizes", daemon=True)).start()
    try:
        yield
    finally:
        ending.set()
        thread.join()


def _drawn_for(camera: CameraConfig) -> tuple[str, ...]:
    pixels = camera.homography, camera.ignore, camera.zones, camera.lines
    parts = [without_login(camera.source), *([pixels] if any(pixels) else [])]
    return tuple(hashlib.sha256(repr(part).encode()).hexdigest()[:16] for part in parts)
