"""Checking live sources, before any slow work."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from maf_core import InputError
from reid_pipeline.addresses import expand, is_live, redact
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.video.decode import Unreadable, check_hwaccel
from reid_pipeline.video.record import record
from reid_pipeline.video.stream import connect
from reid_pipeline.video.tls import check_ca_file

T = TypeVar("T")
SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "tcp", "udp", "device")
AT_ONCE = 32
EVERY_FRAME_FPS = 1000.0
SAMPLE_S = 1.5


@dataclass(frozen=True)
class Sample:
    width: int
    height: int
    rate_fps: float  # as it arrived, which is often not what the stream states


def are_live(cameras: Sequence[CameraConfig]) -> bool:
    """Refuses a mixture, since recordings keep their own time and live cameras keep today's."""
    kinds = {is_live(camera.source): camera.id for camera in reversed(cameras)}
    if len(kinds) > 1:
        raise InputError(
            f'cameras: "{kinds[True]}" is live and "{kinds[False]}" is a recording, which cannot share a clock; '
            "run them apart"
        )
    return True in kinds


def check_streams(config: Config, cameras: Sequence[CameraConfig]) -> None:
    """Refuse what no retry would mend. It connects to nothing."""
    check_hwaccel(config.hwaccel)
    for camera in cameras:
        try:
            if expand(camera.source).partition("://")[0].lower() not in SCHEMES:
                raise InputError(f"{redact(camera.source)}: unknown kind of stream; use one of {', '.join(SCHEMES)}")
        except InputError as error:
            raise InputError(f"{_place(config, camera)}: {error}") from None
        try:
            if camera.tls:
                check_ca_file(camera.tls)
        except InputError as error:
            raise InputError(f"{_place(config, camera, 'tls.ca_file')}: {error}") from None


def sample_streams(config: Config, cameras: Sequence[CameraConfig]) -> dict[str, Sample]:
    """Watch each camera for a moment."""
    return _with_each(config, cameras, lambda camera: _sample(camera, config.hwaccel))


def record_streams(config: Config, cameras: Sequence[CameraConfig], folder: Path, seconds: float) -> Config:
    """The config, with a recording in place of each of these cameras, and no others."""
    paths = {camera.id: folder / f"{index}.nut" for index, camera in enumerate(cameras)}
    _with_each(config, cameras, lambda camera: record(camera, paths[camera.id], seconds))
    recorded = tuple(camera.model_copy(update={"source": str(paths[camera.id]), "tls": None}) for camera in cameras)
    return config.model_copy(update={"cameras": recorded})


def _with_each(config: Config, cameras: Sequence[CameraConfig], work: Callable[[CameraConfig], T]) -> dict[str, T]:
    """Many at once. The error names every camera that fails."""
    check_streams(config, cameras)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        tries = [(camera, pool.submit(work, camera)) for camera in cameras]
    failed = [(camera, error) for camera, tried in tries if isinstance(error := tried.exception(), Unreadable)]
    if failed:
        raise InputError("\n".join(f"{_place(config, camera)}: {error}" for camera, error in failed))
    return {camera.id: tried.result() for camera, tried in tries}


def _sample(camera: CameraConfig, hwaccel: str | None) -> Sample:
    times: list[float] = []
    with connect(camera, EVERY_FRAME_FPS, hwaccel) as connection:
        for arrival in connection.arrivals(threading.Event()):
            times.append((frame := arrival.frame).time_s)
            if times[-1] - times[0] > SAMPLE_S:
                break
    steady = times[sum(time_s < times[0] + SAMPLE_S / 3 for time_s in times[:-2]) :]  # the first come in a burst
    return Sample(frame.width, frame.height, (len(steady) - 1) / (steady[-1] - steady[0]))


def _place(config: Config, camera: CameraConfig, key: str = "source") -> str:
    return f"cameras[{config.cameras.index(camera)}].{key}"
