"""The places that people are counted in and drawn on. They change no id."""

from pydantic import PositiveFloat

from maf_core.settings import Section
from reid_pipeline.config.values import Location, Point, Polygon, Text


class CameraPlaces(Section):
    """The keys of a camera that only the page and the report read."""

    zones: dict[Text, Polygon] = {}  # in pixels, by name
    lines: dict[Text, tuple[Point, Point]] = {}
    playback: Text | None = None  # a URL template for the recorder


class FloorPlan(Section):
    image: Location
    metres_per_pixel: PositiveFloat
