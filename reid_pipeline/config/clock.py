"""The keys that say when a camera's frames were taken."""

from typing import Annotated

from pydantic import Field

from maf_core.settings import Section
from reid_pipeline.config.values import Time


class CameraClock(Section):
    start: Time | None = None  # of the recording; it outranks the file's name and container
    rate_fps: Annotated[float, Field(ge=0.1, le=1000)] | None = None  # of a recording; it outranks its timestamps
    offset_s: Annotated[float, Field(ge=-86400, le=86400)] = 0  # added to the camera's times
