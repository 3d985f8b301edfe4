"""The places that people are counted in and drawn on. They change no id."""

import logging
import re
from datetime import UTC, datetime
from string import Formatter
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import Field, PositiveFloat, field_validator

from maf_core.errors import InputError
from maf_core.settings import Section
from reid_pipeline.config.values import Location, Point, Polygon, Text

if TYPE_CHECKING:
    from reid_pipeline.config.camera import CameraConfig

OVERHANG = 0.25  # of the picture's side; a corner further out suggests that it was drawn on a larger picture
PLAYBACK_FIELDS = ("camera", "start", "end", "start_utc", "end_utc", "start_s", "end_s")
CREDENTIALS = re.compile(r"^\w+://[^/]*@|[?&;/_](pass\w*|pwd|secret|token|auth|(api)?key)=", re.IGNORECASE)

log = logging.getLogger(__name__)


class CameraPlaces(Section):
    """The keys of a camera that only the page and the report read."""

    zones: dict[Text, Polygon] = Field(default_factory=dict)  # in pixels, by name
    lines: dict[Text, tuple[Point, Point]] = Field(default_factory=dict)  # drawn left to right, "in" is downwards
    playback: Text | None = None  # a URL template for the recorder

    @field_validator("zones", "lines", mode="before")
    @classmethod
    def _may_be_blank(cls, places: Any) -> Any:
        return {} if places is None else places

    @field_validator("lines")
    @classmethod
    def _have_length(cls, lines: dict[str, tuple[Point, Point]]) -> Any:
        for name, (start, end) in lines.items():
            if start == end:
                raise ValueError(f'"{name}" has both ends on one point; give two different points')
        return lines

    @field_validator("playback")
    @classmethod
    def _is_template(cls, template: str | None) -> str | None:
        if template is None:
            return None
        if not template.startswith(("http://", "https://", "rtsp://", "rtsps://")):
            raise ValueError("should start with http://, https://, rtsp:// or rtsps://")
        if CREDENTIALS.search(template):
            raise ValueError("holds a password, which the results and every viewer would get; let the recorder ask")
        for _, name, layout, conversion in Formatter().parse(template):
            takes_layout = name in ("start", "end", "start_utc", "end_utc")
            if name is not None and (name not in PLAYBACK_FIELDS or conversion or (layout and not takes_layout)):
                raise ValueError(f"cannot fill {{{name}}} as written; use {', '.join(PLAYBACK_FIELDS)}")
        return template


class FloorPlan(Section):
    """A picture of the floor. The floor's x runs to its right, and y down."""

    image: Location
    metres_per_pixel: PositiveFloat
    origin: Point = (0, 0)  # the pixel at which the floor's axes meet


def check_places(camera: "CameraConfig", width: int, height: int, where: str) -> None:
    """Refuses a zone, a line or an ignored area that nobody in a picture of this size could be in."""
    shapes: dict[str, tuple[Point, ...]] = {f"zones.{name}": zone for name, zone in camera.zones.items()}
    shapes |= {f"lines.{name}": line for name, line in camera.lines.items()}
    shapes |= {f"ignore[{index}]": area for index, area in enumerate(camera.ignore)}
    for key, points in shapes.items():
        if all(abs(value) < 2 for point in points for value in point):
            raise InputError(
                f"{where}.{key}: is in shares of the picture; give pixels, with x times {width} and y times {height}"
            )
        if not _meets(points, width, height):
            raise InputError(f"{where}.{key}: lies outside the {width}x{height} picture; give that picture's pixels")
        if any(x > (1 + OVERHANG) * width or y > (1 + OVERHANG) * height for x, y in points):
            log.warning(
                "%s.%s reaches far beyond the %dx%d picture. Was it drawn on a larger one?", where, key, width, height
            )


def _meets(points: tuple[Point, ...], width: int, height: int) -> bool:
    from PIL import Image, ImageDraw

    picture = Image.new("1", (width + 1, height + 1))
    ImageDraw.Draw(picture).polygon(points, fill=1)
    return picture.getbbox() is not None


def playback_url(template: str, camera: str, start: datetime, end: datetime) -> str:
    """Fill a `playback` template, from times in the site's zone. A time is ISO 8601 unless it has a strftime layout."""
    values: dict[str, Any] = {"camera": camera}
    for name, time in ("start", start), ("end", end):
        utc = datetime.fromtimestamp(time.timestamp(), UTC)
        values |= {name: time, f"{name}_utc": utc, f"{name}_s": int(time.timestamp())}
    url = ""
    for text, field, layout, _ in Formatter().parse(template):
        value = values[field] if field else ""
        if isinstance(value, datetime):
            value = value.strftime(layout) if layout else value.isoformat(timespec="seconds")
        url += text + quote(str(value), safe=":/" if layout else "")
    return url
