"""cameras.yaml as pydantic models."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from maf_core.errors import InputError
from maf_core.settings import Section, load_settings
from reid_pipeline.config.camera import CameraConfig
from reid_pipeline.config.keeping import ResultsConfig, Retention
from reid_pipeline.config.models import DetectorConfig, ModelConfig, Speed
from reid_pipeline.config.places import FloorPlan
from reid_pipeline.config.rules import Rule, check_rules
from reid_pipeline.config.sinks import SinkConfig
from reid_pipeline.config.values import Duration, Expanded, Text

MAX_CAMERAS = 1000


class Transit(Section):
    """How long the walk between two cameras takes, either way."""

    between: tuple[str, str]
    min_s: NonNegativeFloat = 0
    max_s: NonNegativeFloat

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.min_s >= self.max_s:
            raise ValueError("min_s should be less than max_s")
        return self


class TrackerConfig(Section):
    plugin: Text | None = None  # an entry point in the group reid_pipeline.trackers, in place of ours


class IdentityConfig(Section):
    revise: bool = True
    match_window: Duration = timedelta(hours=12)  # clothes change from day to day


class InputSizes(NamedTuple):
    """The long sides that the detector's input may have."""

    usual: int  # smaller footage keeps its own
    upscale: float  # or is enlarged at most this much to reach it
    largest: int  # for a camera whose people are too small at the usual size
    given: int | None = None  # by the user; it outranks the rest


class Pace(NamedTuple):
    rate_fps: float  # detections a second
    sizes: InputSizes
    clip_pause_s: float  # between a track's first two clips
    clip_crops: int  # how many of a clip's four crops are embedded and kept


PACES = {
    "fast": Pace(4, InputSizes(usual=480, upscale=1, largest=1440), clip_pause_s=4, clip_crops=2),
    "balanced": Pace(5, InputSizes(usual=640, upscale=1, largest=1920), clip_pause_s=1, clip_crops=2),
    "accurate": Pace(10, InputSizes(usual=960, upscale=1.5, largest=2880), clip_pause_s=0.25, clip_crops=4),
}


def _pace(speed: Speed, detector: DetectorConfig) -> Pace:
    pace = PACES[speed]
    return pace._replace(rate_fps=detector.rate_fps or pace.rate_fps, sizes=pace.sizes._replace(given=detector.size))


class SiteConfig(Section):
    """What the linker needs to know, wherever the observations come from."""

    cameras: tuple[CameraConfig, ...] = ()
    overlaps: tuple[tuple[str, ...], ...] | None = None  # groups that share a view; once given, no others do
    transits: tuple[Transit, ...] = ()
    identity: IdentityConfig = IdentityConfig()


class Config(SiteConfig):
    cameras: tuple[CameraConfig, ...]
    timezone: ZoneInfo = ZoneInfo("UTC")  # of times that name none
    speed: Speed = "balanced"
    detector: DetectorConfig = DetectorConfig()
    tracker: TrackerConfig = TrackerConfig()
    model: ModelConfig = ModelConfig()
    hwaccel: Text | None = None  # one of FFmpeg's hardware decoders, such as cuda
    results: ResultsConfig = ResultsConfig()
    store: Expanded | None = Field(None, repr=False)  # a Redis URL; by default the gallery is in the results
    store_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")] = "reid"  # of the site's Redis keys
    retention: Retention = Retention()
    floor_plan: FloorPlan | None = None
    rules: tuple[Rule, ...] = ()
    sinks: tuple[SinkConfig, ...] = Field((), exclude=True, repr=False)  # never stored: an address may be a secret

    @property
    def pace(self) -> Pace:
        """The site's pace, which a camera may override."""
        return _pace(self.speed, self.detector)

    def pace_of(self, camera: CameraConfig) -> Pace:
        return _pace(camera.speed or self.speed, self.detector_of(camera))

    def detector_of(self, camera: CameraConfig) -> DetectorConfig:
        return self.detector.overridden(camera.detector)

    def detectors(self, cameras: Sequence[CameraConfig]) -> dict[DetectorConfig, list[CameraConfig]]:
        """Returns each detector that these cameras need, with those that share it. Size and rate are their own."""
        sharing: dict[DetectorConfig, list[CameraConfig]] = {}
        for camera in cameras:
            if not camera.boxes:
                keys = self.detector_of(camera).model_copy(update={"size": None, "rate_fps": None})
                sharing.setdefault(keys, []).append(camera)
        return sharing

    def choose(self, ids: Sequence[str] | None) -> tuple[CameraConfig, ...]:
        """The cameras with these ids, or with none all of them."""
        known = [camera.id for camera in self.cameras]
        if ids is not None and (unknown := [name for name in ids or [""] if name not in known]):
            raise InputError(f'--cameras: the config has no "{unknown[0]}"; use some of {",".join(known[:20])}')
        return tuple(camera for camera in self.cameras if ids is None or camera.id in ids)

    def timestamp(self, time: datetime) -> float:
        """UTC seconds of a time, which is in the site's zone if it names none."""
        return time.replace(tzinfo=time.tzinfo or self.timezone).timestamp()

    @field_validator("cameras", mode="before")
    @classmethod
    def _has_cameras(cls, cameras: Any) -> Any:
        if not cameras or len(cameras) > MAX_CAMERAS:
            raise ValueError(f"should list 1 to {MAX_CAMERAS} cameras, each with an id and a source")
        return cameras

    @field_validator("store")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("should be a URL such as redis://localhost:6379/0; leave it out for the embedded store")
        return url

    @model_validator(mode="after")
    def _ids_are_sound(self) -> Self:
        first: dict[str, int] = {}
        for index, camera in enumerate(self.cameras):
            # Without case, since each id names a file.
            if (twin := first.setdefault(unicodedata.normalize("NFC", camera.id).casefold(), index)) != index:
                raise ValueError(f'cameras[{index}].id: "{camera.id}" is a duplicate of cameras[{twin}].id; rename one')
        ids = {camera.id for camera in self.cameras}
        for key, groups in ("overlaps", self.overlaps or ()), ("transits", [t.between for t in self.transits]):
            for index, group in enumerate(groups):
                if unknown := sorted(set(group) - ids):
                    raise ValueError(f'{key}[{index}]: no camera has the id "{unknown[0]}"; use one from cameras')
        check_rules(self.rules, self.cameras)
        return self


def load_config(path: str | Path, overrides: Sequence[str] = ()) -> Config:
    """Read and check a cameras.yaml. Each override is `dotted.key=value`."""
    return load_settings(Config, Path(path), overrides)
