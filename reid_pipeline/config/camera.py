"""One camera of cameras.yaml."""

import re
import unicodedata
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from maf_core.settings import Section
from reid_pipeline.addresses import is_live
from reid_pipeline.config.clock import CameraClock
from reid_pipeline.config.models import DetectorConfig, Speed
from reid_pipeline.config.places import CameraPlaces
from reid_pipeline.config.values import Location, Polygon, Source, Text

MAX_SIDE_PX = 8192
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)

Side = Annotated[int, Field(ge=16, le=MAX_SIDE_PX)]


class CameraTls(Section):
    ca_file: Location | None = None  # the camera's own certificate or its authority's; by default the system's
    name: Text | None = None  # in the certificate, if that is not the source's host
    verify: bool = True


class CameraConfig(CameraClock, CameraPlaces):
    id: str
    source: Source = Field(repr=False)
    size: tuple[Side, Side] | None = None  # in whose pixels the other keys are; by default the first picture's
    homography: tuple[tuple[float, ...], ...] | None = None  # image pixels -> metres on the floor
    ignore: tuple[Polygon, ...] = ()  # in pixels; a box whose centre lies inside is dropped
    boxes: Location | None = None  # MOTChallenge detections or tracks, in place of our detector
    detector: DetectorConfig | None = None  # each of its keys outranks the site's
    speed: Speed | None = None
    tls: CameraTls | None = None

    @field_validator("id")
    @classmethod
    def _is_safe_file_name(cls, name: str) -> str:
        letters = "".join("a" if unicodedata.category(sign).startswith("M") else sign for sign in name)  # accents count
        if not re.fullmatch(r"\w([\w .-]{0,58}\w)?", letters) or WINDOWS_DEVICE.fullmatch(name):
            raise ValueError(
                "is no safe file name; use up to 60 letters, digits and _, with - . or spaces only between them"
            )
        return name

    @field_validator("homography")
    @classmethod
    def _can_be_inverted(cls, rows: Any) -> Any:
        import numpy as np

        if rows is not None and [len(row) for row in rows] != [3, 3, 3]:
            raise ValueError("should be 3 rows of 3 numbers")
        if rows is not None and np.linalg.matrix_rank(np.array(rows)) < 3:
            raise ValueError("is singular; fit it again from four or more floor points, no three of them in a line")
        return rows

    @model_validator(mode="after")
    def _keys_suit_source(self) -> Self:
        for key in ("start", "rate_fps", "time_pattern", "boxes") if is_live(self.source) else ("tls",):
            if getattr(self, key) is not None:
                raise ValueError(f"{key} is only for {'live cameras' if key == 'tls' else 'recordings'}; remove it")
        if is_live(self.source) and not -60 <= self.offset_s <= 60:
            raise ValueError("offset_s of a live camera only makes up for its latency; keep it within 60 s")
        return self
